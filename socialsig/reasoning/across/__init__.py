"""One answer about a whole corpus, made as an answer about one recording is."""

from socialsig.reasoning.across.inquiry import CorpusInquiry, ask_across

__all__ = ["CorpusInquiry", "ask_across"]
