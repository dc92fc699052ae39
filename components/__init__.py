"""Figures, tables and network elements, as plain functions of a result."""
