# Its objects are stand-ins that need no provider, so a run takes about a second.

variable "name" {
  description = "The name that its objects get."
  type        = string
}

variable "environment" {
  description = "The stage that it serves."
  type        = string
}

variable "retention_days" {
  description = "How long an unread message is kept."
  type        = number
  default     = 4
}

resource "terraform_data" "dead_letters" {
  input = { name = "${var.name}-${var.environment}-dead-letters" }
}

resource "terraform_data" "queue" {
  input = { retention_days = var.retention_days, dead_letters = terraform_data.dead_letters.id }
}

output "url" {
  description = "Where messages are sent."
  value       = "amqps://queues.${var.environment}.internal/${var.name}"
}
