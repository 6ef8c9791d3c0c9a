"""Fitting the weights, the floor and the margin of a matcher to its stored score parts."""
