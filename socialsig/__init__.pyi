from .errors import SocialsigError as SocialsigError
from .pipeline.analysis import analyze as analyze
from .reasoning import Answer as Answer, ask as ask
from .results import load as load, save as save
from .settings import Settings as Settings
from .timeline import Cue as Cue, Span as Span, Timeline as Timeline

__version__: str
