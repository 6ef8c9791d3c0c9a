"""One thin file per command: parse, call `api`, print, exit."""
