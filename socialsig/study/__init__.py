"""A folder of results as one study: comparisons by its design, what is usual for its people, and its methods."""

import lazy_loader

# Every analysis imports this package, and needs none of the statistics.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
