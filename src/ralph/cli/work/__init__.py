"""The commands that have an agent plan, do or review the work."""
