"""Active tests: requests to a running engine, and the all-reduce."""
