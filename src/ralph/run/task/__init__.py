"""The path of one task, from its prompt to its commit."""
