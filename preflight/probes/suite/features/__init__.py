"""The optional features of the API."""
