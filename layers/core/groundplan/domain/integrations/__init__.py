"""Integrations, and what each kind takes."""
