"""Integrations, and the credentials that they give."""
