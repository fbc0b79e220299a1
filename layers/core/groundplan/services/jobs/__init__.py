"""Jobs: the queue, their supervision, and the API that a runner calls."""
