"""Judges what an engine's log shows, apart from its kernels."""
