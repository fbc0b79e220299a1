terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

provider "aws" {
  region = var.region
}

variable "region" {
  description = "The AWS region."
  type        = string
}

variable "name" {
  description = "The name that its objects get."
  type        = string
}

variable "environment" {
  description = "The stage that it serves."
  type        = string
}

variable "reader_actions" {
  description = "What the bucket's readers may do."
  type        = list(string)
  default     = ["s3:GetObject"]
}

resource "aws_s3_bucket" "this" {
  bucket = "${var.name}-${var.environment}"
}

resource "aws_secretsmanager_secret" "upload_key" {
  name = "${var.name}-${var.environment}-upload-key"
}

resource "aws_iam_policy" "readers" {
  name = "${var.name}-${var.environment}-readers"

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "s3:ListBucket", Resource = aws_s3_bucket.this.arn },
      { Effect = "Allow", Action = var.reader_actions, Resource = "${aws_s3_bucket.this.arn}/*" },
    ]
  })
}

output "bucket" {
  description = "The bucket's name."
  value       = aws_s3_bucket.this.bucket
}

output "arn" {
  description = "The bucket's ARN."
  value       = aws_s3_bucket.this.arn
}
