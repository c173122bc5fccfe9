"""From an issue to a green pull request."""
