"""Whether the answers are right: known questions, long decodes, token probabilities and generated problems."""
