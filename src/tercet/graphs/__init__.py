"""Graph networks and node embeddings, over ids."""
