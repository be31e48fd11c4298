"""From scores to probabilities, and the jobs that need them: classifying and discovering."""
