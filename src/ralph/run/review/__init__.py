"""Reviewers read a branch, and what they find becomes tasks."""
