"""Read recorded human interaction: who said what, how, and what did not happen."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from socialsig import _environment
from socialsig.errors import SocialsigError

_environment.prepare()

if TYPE_CHECKING:
    from socialsig.pipeline import analyze
    from socialsig.reasoning import Answer, ask
    from socialsig.results import load, save
    from socialsig.settings import Settings
    from socialsig.timeline import Cue, Span, Timeline

__version__ = "0.1.0"
__all__ = ["Answer", "Cue", "Settings", "SocialsigError", "Span", "Timeline", "analyze", "ask", "load", "save"]

# Imported on first use, so that `import socialsig` stays instant.
_HOMES = {
    "Answer": "reasoning",
    "Cue": "timeline",
    "Settings": "settings",
    "Span": "timeline",
    "Timeline": "timeline",
    "analyze": "pipeline",
    "ask": "reasoning",
    "load": "results",
    "save": "results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'socialsig' has no attribute {name!r}")
    return getattr(import_module(f"socialsig.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
