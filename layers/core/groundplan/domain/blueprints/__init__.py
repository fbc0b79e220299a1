"""Blueprints: versioned files of resources, with typed variables."""
