"""Language models behind one small protocol: built in, Hugging Face, OpenAI-compatible or Anthropic."""

from socialsig.llm.loading import open_model, prepare
from socialsig.llm.protocol import CutOff, LanguageModel, Message, chat, complete

__all__ = ["CutOff", "LanguageModel", "Message", "chat", "complete", "open_model", "prepare"]
