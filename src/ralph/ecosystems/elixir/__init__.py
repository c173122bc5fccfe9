"""Elixir, with Mix and ExUnit."""
