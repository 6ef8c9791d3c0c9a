"""Several runs beside a base: which to choose, and what that would cost."""
