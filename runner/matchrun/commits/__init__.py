"""Reading a git history."""
