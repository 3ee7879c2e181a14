"""Checks a checkpoint: its format, its files, and whether it fits the GPUs."""
