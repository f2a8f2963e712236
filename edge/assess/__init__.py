"""Pure functions from a camera's readings, its settings and the time to its verdict, trend and alarms."""
