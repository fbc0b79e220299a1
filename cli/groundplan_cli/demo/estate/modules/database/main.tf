# Its objects are stand-ins that need no provider, so a run takes about a second.

variable "name" {
  description = "The name that its objects get."
  type        = string
}

variable "environment" {
  description = "The stage that it serves."
  type        = string
}

variable "engine" {
  description = "The database engine. Changing it replaces the database."
  type        = string
  default     = "postgres"
}

variable "storage_gb" {
  description = "The size of its disk."
  type        = number
  default     = 20
}

variable "backup_days" {
  description = "How long backups are kept."
  type        = number
  default     = 7
}

resource "terraform_data" "instance" {
  input            = { identifier = "${var.name}-${var.environment}", storage_gb = var.storage_gb }
  triggers_replace = var.engine
}

resource "terraform_data" "backups" {
  input = { instance = terraform_data.instance.id, days = var.backup_days }
}

output "endpoint" {
  description = "Where clients connect."
  value       = "${var.name}.${var.environment}.internal:${var.engine == "postgres" ? 5432 : 3306}"
}
