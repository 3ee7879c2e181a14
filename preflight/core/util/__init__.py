"""Small helpers for text, paths, arguments and secrets."""
