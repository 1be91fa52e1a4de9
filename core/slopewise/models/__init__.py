"""The models and their training. `registry` lists them."""
