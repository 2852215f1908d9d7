"""A folder of results as one study: comparisons by its design, what is usual for its people, and its methods."""

from socialsig.study.comparison import Comparison, compare
from socialsig.study.describing import methods
from socialsig.study.variables import design_table, measures

__all__ = ["Comparison", "compare", "design_table", "measures", "methods"]
