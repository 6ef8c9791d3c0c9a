"""The stored format of a run, and the results folder."""
