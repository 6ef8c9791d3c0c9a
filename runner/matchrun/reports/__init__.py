"""`content/` decides what a report says, `formats/` lays it out, and `files.py` lists those."""
