"""What users learn from stored runs. Each feature keeps its logic and its text together."""
