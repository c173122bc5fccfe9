"""Verified commits and kept attempts: listing, restoring and pruning them."""
