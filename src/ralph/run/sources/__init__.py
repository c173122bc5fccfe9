"""Where tasks come from, and where their progress is written."""
