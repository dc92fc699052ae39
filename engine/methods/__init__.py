"""The selection methods: one module each, listed in `registry`."""
