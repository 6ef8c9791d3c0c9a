"""Pure functions: metrics, diff, statistics and sweep."""
