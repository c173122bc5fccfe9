"""The commands that set Ralph up and keep it tidy."""
