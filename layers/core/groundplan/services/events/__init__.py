"""The audit log, the bus and dead letters."""
