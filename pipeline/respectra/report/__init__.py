"""Pages that show a result, and say how far to trust it."""
