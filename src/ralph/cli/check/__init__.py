"""The commands that check work outside a run."""
