"""The folders in which work is done, and whose the changes in them are."""
