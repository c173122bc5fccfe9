"""One file for each test runner or linter. `ralph.gates.runners.table` lists them."""
