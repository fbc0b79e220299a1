"""Runs, their plans and the rules of approval."""
