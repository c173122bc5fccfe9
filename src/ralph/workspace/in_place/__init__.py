"""Working in the user's own checkout, with the backups and put-backs that this needs."""
