"""How each kind of model is built."""
