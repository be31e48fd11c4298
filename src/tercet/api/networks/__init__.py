"""Node embeddings, graph networks and alignment, by name."""
