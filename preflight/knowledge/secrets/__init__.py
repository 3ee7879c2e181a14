"""Which parts of a launch are secret, and which are known to be harmless."""
