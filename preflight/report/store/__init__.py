"""Saves runs, and opens them again."""
