"""A checkout across an agent's call: what is saved before it, and what is put back after it."""
