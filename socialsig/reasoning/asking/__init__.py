"""Answers to questions: a model writes a `query`, `facts` computes it, and the model's wording is checked."""

from socialsig.reasoning.asking.answer import Answer as Answer
from socialsig.reasoning.asking.inquiry import Inquiry as Inquiry, ask as ask
