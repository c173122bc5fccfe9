"""What the user sees. Reads events only."""
