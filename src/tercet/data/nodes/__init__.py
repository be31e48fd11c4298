"""Graphs whose nodes have features and classes, and collections of such graphs."""
