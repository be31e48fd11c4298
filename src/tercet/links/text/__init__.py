"""Entities' text as evidence. Its vectors come from the `language` package."""
