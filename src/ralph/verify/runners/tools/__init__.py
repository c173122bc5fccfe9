"""One file for each test runner or linter. `ralph.verify.runners.table` lists them."""
