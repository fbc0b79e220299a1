"""Runs a plan's checks."""

from groundplan_runner.checks.task import run_checks

__all__ = ["run_checks"]
