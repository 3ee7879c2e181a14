"""What an engine keeps or guesses to save work: cached prefixes, draft tokens and the places of streams."""
