"""What the commands that only read the journal print."""
