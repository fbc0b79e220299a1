"""The programs that Groundplan runs, and how they are fetched."""
