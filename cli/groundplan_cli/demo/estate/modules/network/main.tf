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

variable "cidr_block" {
  description = "The network's addresses."
  type        = string
  default     = "10.0.0.0/16"
}

variable "nat_gateways" {
  description = "How many zones get a NAT gateway of their own."
  type        = number
  default     = 1
}

locals {
  zones  = ["a", "b"]
  vpc_id = aws_vpc.this.id
}

resource "aws_vpc" "this" {
  cidr_block = var.cidr_block

  tags = { Name = "${var.name}-${var.environment}" }
}

resource "aws_internet_gateway" "this" {
  vpc_id = local.vpc_id
}

resource "aws_subnet" "public" {
  count = length(local.zones)

  vpc_id            = local.vpc_id
  availability_zone = "${var.region}${local.zones[count.index]}"
  cidr_block        = cidrsubnet(var.cidr_block, 4, count.index)
}

resource "aws_eip" "nat" {
  count = var.nat_gateways

  domain = "vpc"
}

resource "aws_nat_gateway" "this" {
  count = var.nat_gateways

  allocation_id = aws_eip.nat[count.index].id
  subnet_id     = aws_subnet.public[count.index].id

  depends_on = [aws_internet_gateway.this]
}

output "vpc_id" {
  description = "The VPC's id."
  value       = local.vpc_id
}

output "subnet_ids" {
  description = "The subnets, in the order of their zones."
  value       = aws_subnet.public[*].id
}
