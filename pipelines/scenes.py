"""The earlier import path of `lab.scenes`."""

import warnings

from lab.scenes import *  # noqa: F403
from lab.scenes import __all__ as __all__

warnings.warn("pipelines.scenes is deprecated. Use lab.scenes instead.", FutureWarning, stacklevel=2)
