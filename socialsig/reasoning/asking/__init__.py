"""Answers to questions: `grammar` reads one, `facts` computes what bears on it, and a model's wording is checked."""

from socialsig.reasoning.asking.answer import Answer
from socialsig.reasoning.asking.inquiry import Inquiry, ask

__all__ = ["Answer", "Inquiry", "ask"]
