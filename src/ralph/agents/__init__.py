"""Coding agents, each run as its own CLI."""
