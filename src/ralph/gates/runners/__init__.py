"""Running one gate, through the test runners that it starts."""
