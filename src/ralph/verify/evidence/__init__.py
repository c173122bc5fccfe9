"""What shows that a task is done: proof by mutants, held-out tests, and the state of each criterion."""
