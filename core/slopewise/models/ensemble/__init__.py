"""The default model, which averages small networks, additive curves and randomised trees."""
