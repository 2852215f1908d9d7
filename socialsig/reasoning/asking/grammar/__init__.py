"""Patterns and a vocabulary that read English questions, and the claims in a model's answer."""
