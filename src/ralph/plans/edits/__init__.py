"""Changing a plan: the edits that Ralph makes, and those of an agent that it puts back."""
