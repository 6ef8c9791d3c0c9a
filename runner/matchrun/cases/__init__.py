"""The case model, and reading a case file."""
