"""Principals, their tokens and their roles."""
