"""Checks across hosts: the host-by-model table, its outliers, and the status of each GPU model."""
