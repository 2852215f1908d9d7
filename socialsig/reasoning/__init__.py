"""Answers, ratings and replies that rest on a timeline. No package here may take the name of its function."""

from socialsig.reasoning.across import CorpusInquiry as CorpusInquiry, ask_across
from socialsig.reasoning.asking.answer import Answer as Answer
from socialsig.reasoning.asking.inquiry import Inquiry, ask as ask
from socialsig.reasoning.rating import Rating, rate, rate_answers
from socialsig.reasoning.replies import Reply, reply

__all__ = ["Inquiry", "Rating", "Reply", "ask_across", "rate", "rate_answers", "reply"]
