"""Judges a running engine: its identity, its settings, its answers and its speed."""
