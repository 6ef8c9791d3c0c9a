"""One thin file per command, the settings and the exit codes."""
