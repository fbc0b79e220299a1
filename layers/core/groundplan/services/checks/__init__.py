"""Checks: linters and scanners that run after each plan."""
