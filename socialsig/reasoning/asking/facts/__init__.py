"""Computes a query on a timeline. Nothing here sees the question."""
