"""The workers: cases in, snapshot out."""
