"""Long prompts, long replies and a full KV cache."""
