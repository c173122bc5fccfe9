"""Reading source code: the machinery that the languages share."""
