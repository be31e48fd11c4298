"""Knowledge-aware language models: one encoder, with different maskers, hooks and losses."""
