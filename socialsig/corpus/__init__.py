"""Many recordings in one run: finding them, analyzing what is stale, and one set of tables for all."""

from socialsig.corpus.batch import analyze
from socialsig.corpus.recordings import Outcome
from socialsig.corpus.renewal import write_tables
from socialsig.corpus.sharing import export_tables
from socialsig.study import Comparison, compare, design_table, measures, methods

__all__ = [
    "Comparison",
    "Outcome",
    "analyze",
    "compare",
    "design_table",
    "export_tables",
    "measures",
    "methods",
    "write_tables",
]
