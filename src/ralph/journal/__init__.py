"""Typed events and the store that keeps them."""
