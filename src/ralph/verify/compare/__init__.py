"""A change's results beside those of its base."""
