"""The engine: schedule a task, let the agent try, verify, land."""
