"""Checking work that no run of Ralph's made: a branch, a commit or a work tree."""
