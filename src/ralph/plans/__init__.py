"""Plans, read where they lie and in the dialect they were written in."""
