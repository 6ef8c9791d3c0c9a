"""One file for each format, which only lays out the content."""
