"""Freezes: times in which no apply begins."""
