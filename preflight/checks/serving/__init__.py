"""Checks of a running engine. Those of a single test are in its module in `probes.suite`."""
