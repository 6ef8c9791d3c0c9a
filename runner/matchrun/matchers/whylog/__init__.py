"""HTTP to the match service: protocols, retries and pacing."""
