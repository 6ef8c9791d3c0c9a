"""Labelling, at a terminal, the commits that matchers recommended."""
