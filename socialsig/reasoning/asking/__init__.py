"""Answers to questions: a model writes a query, and then code words a measurement or the model reads the script."""
