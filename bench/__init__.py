"""Ralph beside two of the tools that it replaces, in one run, with a scripted agent. See docs/benchmarks.md."""
