"""The issue queue: what comes next for an issue, and a way to run that on one machine. `ralph.fleet` is another."""
