"""From the branch that a loop has worked on to the branch that one would merge."""
