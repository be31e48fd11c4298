"""Entity types: for negatives, as an encoder, and as evidence."""
