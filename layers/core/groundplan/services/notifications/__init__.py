"""Notifying people and systems: who gets what, by which channel, and what their answers decide."""
