# Its objects are stand-ins that need no provider, so a run takes about a second.

variable "name" {
  description = "The name that its objects get."
  type        = string
}

variable "environment" {
  description = "The stage that it serves."
  type        = string
}

variable "nodes" {
  description = "How many nodes share the keys."
  type        = number
  default     = 1
}

resource "terraform_data" "node" {
  count = var.nodes

  input = { name = "${var.name}-${var.environment}-${count.index}" }
}

output "endpoint" {
  description = "Where clients connect."
  value       = "${var.name}.${var.environment}.internal:6379"
}
