"""What a panel predicts. Each kind of outcome is one module, listed in `registry`."""
