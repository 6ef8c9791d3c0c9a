"""The WhyLog service: its wire format, its protocols, its scratch meetings, and HTTP."""
