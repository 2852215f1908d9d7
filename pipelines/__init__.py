"""Recipes to copy and adapt."""
