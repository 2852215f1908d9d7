from .session import SETTINGS as SETTINGS
from .session import Session as Session
