"""The built-in matcher and the replay server."""
