"""A WhyLog that the run starts itself, on an empty index and on recorded answers of Gemini."""
