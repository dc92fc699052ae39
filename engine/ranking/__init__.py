"""Scoring genes against the classes."""
