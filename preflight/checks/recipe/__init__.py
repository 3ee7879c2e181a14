"""Checks a recipe's flags and pins, and applies its waivers."""
