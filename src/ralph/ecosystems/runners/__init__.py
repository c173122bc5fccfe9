"""What the test runners of all ecosystems share."""
