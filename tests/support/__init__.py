"""Real servers and made-up inputs for the tests."""
