"""The HTTP client of an engine's API."""
