"""The full-screen view of `ralph watch`."""
