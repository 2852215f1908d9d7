from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .describing import methods as methods
from .variables import design_table as design_table
from .variables import measures as measures
