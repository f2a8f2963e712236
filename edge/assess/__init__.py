"""Pure functions from a camera's stored readings to its trend, alarms and verdict."""
