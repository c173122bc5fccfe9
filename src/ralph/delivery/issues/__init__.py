"""The work on one issue: what it asks for, its branch, and the steps to its pull request."""
