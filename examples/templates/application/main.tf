locals {
  prefix = "${var.environment}-${var.name}"
}

resource "aws_security_group" "this" {
  name        = local.prefix
  description = "Traffic of ${var.name}"
  vpc_id      = var.vpc_id

  tags = { Name = local.prefix }
}

resource "aws_vpc_security_group_ingress_rule" "from_vpc" {
  security_group_id = aws_security_group.this.id
  description       = "Callers inside the VPC"
  cidr_ipv4         = var.vpc_cidr_block
  ip_protocol       = "tcp"
  from_port         = var.port
  to_port           = var.port
}

# Bucket names are shared by all AWS accounts, so the provider adds a suffix.
resource "aws_s3_bucket" "files" {
  bucket_prefix = "${local.prefix}-"
}

resource "aws_s3_bucket_public_access_block" "files" {
  bucket = aws_s3_bucket.files.id

  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

# Its value is set outside OpenTofu, so it is in no state. A deleted secret keeps its name for a month.
resource "aws_secretsmanager_secret" "settings" {
  name_prefix = "${local.prefix}-"
  description = "The secret settings of ${var.name}"
}

resource "aws_iam_role" "task" {
  name_prefix = "${local.prefix}-"
  description = "What ${var.name} may do when it runs as an ECS task"

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "ecs-tasks.amazonaws.com" }
      Action    = "sts:AssumeRole"
    }]
  })
}

resource "aws_iam_role_policy" "files" {
  name = "files"
  role = aws_iam_role.task.id

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "s3:ListBucket", Resource = aws_s3_bucket.files.arn },
      { Effect = "Allow", Action = "secretsmanager:GetSecretValue", Resource = aws_secretsmanager_secret.settings.arn },
      {
        Effect   = "Allow"
        Action   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
        Resource = "${aws_s3_bucket.files.arn}/*"
      },
    ]
  })
}
