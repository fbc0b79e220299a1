# Its objects are stand-ins that need no provider, so a run takes about a second.

variable "name" {
  description = "The name that its objects get."
  type        = string
}

variable "environment" {
  description = "The stage that it serves."
  type        = string
}

variable "image_tag" {
  description = "The release to run."
  type        = string
  default     = "2.14.0"
}

variable "replicas" {
  description = "How many copies run."
  type        = number
  default     = 1
}

variable "log_level" {
  description = "The least severe messages that are logged."
  type        = string
  default     = "info"
}

variable "database" {
  description = "The endpoint of its database, if it has one."
  type        = string
  default     = null
}

variable "queue" {
  description = "The URL of its queue, if it has one."
  type        = string
  default     = null
}

resource "terraform_data" "task" {
  input = {
    image     = "registry.internal/${var.name}:${var.image_tag}"
    log_level = var.log_level
    database  = var.database
    queue     = var.queue
  }
}

resource "terraform_data" "service" {
  input = { task = terraform_data.task.id, replicas = var.replicas }

  lifecycle {
    postcondition {
      condition     = self.output.replicas <= 16
      error_message = "The cluster has room for 16 replicas of a service. Ask for fewer, or for a higher quota."
    }
  }
}

output "url" {
  description = "Where it answers."
  value       = "https://${var.name}.${var.environment}.internal"
}
