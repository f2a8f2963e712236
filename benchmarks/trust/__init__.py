"""`interceptor bench trust`: the false figures that the checks let through, and the good frames that they refuse."""
