"""`bench paper`: the tables and figures of arXiv 2409.03754, and some that it lacks."""
