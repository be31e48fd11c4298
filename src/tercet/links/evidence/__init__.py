"""What the graph itself says of a triple: its paths, the rules they follow, and analogies."""
