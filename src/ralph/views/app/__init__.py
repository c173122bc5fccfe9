"""The web app of `ralph ui`."""
