"""Ratings of a conversation on any labels."""

from socialsig.reasoning.rating.answers import rate_answers
from socialsig.reasoning.rating.passages import EMOTIONS, Rating, distribution, rate

__all__ = ["EMOTIONS", "Rating", "distribution", "rate", "rate_answers"]
