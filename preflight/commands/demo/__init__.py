"""Sets up llama.cpp and a small model, for a real run without a GPU."""
