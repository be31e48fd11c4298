"""Questions and dialogue, in the user's names."""
