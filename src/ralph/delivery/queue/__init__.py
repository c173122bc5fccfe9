"""The issue queue: what comes next for an issue, and a way to run that on one machine. The fleet is another."""
