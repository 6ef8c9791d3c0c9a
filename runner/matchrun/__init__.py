"""matchrun tells a team whether its commit matcher got better or worse."""

__version__ = "0.1.0"
