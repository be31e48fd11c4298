"""Language models that know a graph."""
