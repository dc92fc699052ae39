"""Graph neural networks, in torch."""
