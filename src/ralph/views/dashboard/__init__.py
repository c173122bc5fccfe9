"""One offline page on what got done, on what evidence, at what cost, and where time was lost."""
