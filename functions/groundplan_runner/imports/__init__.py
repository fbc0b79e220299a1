"""The import of a version: fetch its source, learn what it asks for, and freeze it."""

from groundplan_runner.imports.task import run_import

__all__ = ["run_import"]
