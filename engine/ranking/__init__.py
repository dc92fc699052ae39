"""Scoring genes against the outcome."""
