"""Answers, ratings and replies that rest on a timeline. No package here may take the name of its function."""

from socialsig.reasoning.across import CorpusInquiry, ask_across
from socialsig.reasoning.asking import Answer, Inquiry, ask
from socialsig.reasoning.rating import Rating, rate, rate_answers
from socialsig.reasoning.replying import Reply, reply

__all__ = [
    "Answer",
    "CorpusInquiry",
    "Inquiry",
    "Rating",
    "Reply",
    "ask",
    "ask_across",
    "rate",
    "rate_answers",
    "reply",
]
