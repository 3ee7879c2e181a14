"""`preflight pin`."""
