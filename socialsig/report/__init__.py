"""The review page, the corpus index, and figures of a timeline."""

from socialsig.report.figures import plot, plot_epochs
from socialsig.report.index import write_index
from socialsig.report.page import notebook_html as notebook_html, write

__all__ = ["plot", "plot_epochs", "write", "write_index"]
