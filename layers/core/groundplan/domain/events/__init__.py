"""Events, their types and dead letters."""
