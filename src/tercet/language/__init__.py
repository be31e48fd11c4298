"""Language models and word vectors, and the link predictors that read text."""
