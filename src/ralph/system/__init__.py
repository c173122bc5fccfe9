"""Git, processes, locks and the sandbox: the only code that spawns anything."""
