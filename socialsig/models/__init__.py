"""Which models there are, and how they get onto this machine."""

from socialsig.models.cache import built as built, cache_folder as cache_folder
from socialsig.models.downloads import cached as cached, fetch as fetch, used as used
from socialsig.models.hardware import threads as threads
from socialsig.models.table import MODELS as MODELS, Model as Model
