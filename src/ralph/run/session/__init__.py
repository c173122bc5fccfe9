"""One process's hold on a checkout: its lock, budget, history and calls to agents."""
