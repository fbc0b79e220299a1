"""Checks: commands, such as scanners, that run after each plan."""
