"""Asking a matcher about many cases, and storing what it says."""
