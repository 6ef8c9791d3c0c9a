"""Pure functions: grades, metrics, the diff, statistics and the sweep."""
