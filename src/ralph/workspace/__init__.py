"""Where gates run: a clean room that holds the tree under test, and what a fresh clone would have besides."""
