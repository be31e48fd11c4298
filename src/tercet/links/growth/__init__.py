"""Carrying a trained model over to a graph that has changed."""
