"""Results by name: how each runner and linter is asked for them, and how its answer is read."""
