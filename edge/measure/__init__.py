"""Pure functions from masks and geometry to figures."""
