"""Growing the golden set and keeping it true."""
