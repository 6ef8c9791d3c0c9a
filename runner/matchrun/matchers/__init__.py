"""What is under test: WhyLog, a Python function, the BM25 control, or a replay."""
