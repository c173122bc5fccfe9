"""Build tools, and the checks that each offers by convention. Several languages can share one."""
