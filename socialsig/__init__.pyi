from .errors import SocialsigError as SocialsigError
from .pipeline import analyze as analyze
from .reasoning import Answer as Answer
from .reasoning import ask as ask
from .results import load as load
from .results import save as save
from .settings import Settings as Settings
from .timeline import Cue as Cue
from .timeline import Span as Span
from .timeline import Timeline as Timeline

__version__: str
