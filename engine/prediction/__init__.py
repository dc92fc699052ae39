"""Applying a frozen panel to new samples, and refusing those it does not suit."""
