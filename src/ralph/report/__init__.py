"""The write-up of runs in Markdown, for `ralph report` and for pull requests."""
