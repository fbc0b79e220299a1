output "bucket" {
  description = "The name of the bucket for its files."
  value       = aws_s3_bucket.files.bucket
}

output "security_group_id" {
  description = "The security group to run it in. It allows nothing outbound until you add rules."
  value       = aws_security_group.this.id
}

output "task_role_arn" {
  description = "The role to run it with, which can use the bucket and read the secret."
  value       = aws_iam_role.task.arn
}

output "secret_arn" {
  description = "The secret for its settings, which is empty until you give it a value."
  value       = aws_secretsmanager_secret.settings.arn
}
