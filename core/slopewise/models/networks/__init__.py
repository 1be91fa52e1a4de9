"""The neural networks of the papers."""
