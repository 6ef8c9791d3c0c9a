"""The baseline, the gates and a target's history."""
