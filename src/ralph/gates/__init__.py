"""Gates: finding them, reading their definitions, and running them on a tree."""
