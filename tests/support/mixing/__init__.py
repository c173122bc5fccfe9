"""A seeded state machine: random things that agents and users do to git, mixed with kills, in place and in worktrees.

A run is one project, in which Ralph is started several times. The three promises are checked after each start.
`make mix RUNS=500 SEED=1` is the long form; a run that fails keeps its folder, and `RUNS=1 SEED=N` repeats it.
"""
