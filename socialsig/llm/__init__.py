"""Language models behind one small protocol: built in, GGUF, Hugging Face, OpenAI-compatible or Anthropic."""

from socialsig.llm.loading import open_model
from socialsig.llm.protocol import (
    CutOff as CutOff,
    LanguageModel,
    Message as Message,
    chat as chat,
    complete as complete,
)

__all__ = ["LanguageModel", "open_model"]
