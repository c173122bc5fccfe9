"""Everything before the loop: project set-up, specs, plans and skills."""
