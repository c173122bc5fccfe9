"""The commands that take work to a pull request."""
