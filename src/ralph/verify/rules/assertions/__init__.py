"""The rule about weakened tests: what each test asserted, and whether some test still does."""
