"""Principals, sign-in, grants and the organization's settings."""
