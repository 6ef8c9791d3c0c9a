"""One function for each thing that a user does.

None of them prints, handles a signal, or reads `matchrun.toml` or a `MATCHRUN_*` variable.
"""
