"""Multiple choice: one scorer, and a file for each of its graph encoders."""
