"""Answers, ratings and replies that rest on a timeline. No package here may take the name of its function."""

from socialsig.reasoning.asking import Answer, Inquiry, ask
from socialsig.reasoning.rating import Rating, rate
from socialsig.reasoning.replying import Reply, reply

__all__ = ["Answer", "Inquiry", "Rating", "Reply", "ask", "rate", "reply"]
