"""Rego policies, and trials of them."""
