"""The issue flow on several machines, through Temporal."""
