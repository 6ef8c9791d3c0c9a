"""The baseline, the rules that a run is held to, and the verdict that their findings give."""
