"""Issue trackers, code hosts and CI services."""
