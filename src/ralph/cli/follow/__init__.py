"""The commands that show and steer the work."""
