"""Shell, Make, package scripts and CI, read as the calls that they make."""
