"""What a report says, as data. Nothing here knows of a format."""
