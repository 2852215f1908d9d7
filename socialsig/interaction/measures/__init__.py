"""Measures of turns, people and pairs, as tables. NaN means that something could not be observed."""

from socialsig.interaction.measures.pairs import pair_table
from socialsig.interaction.measures.rapport import rapport_table
from socialsig.interaction.measures.responses import response_table
from socialsig.interaction.measures.summary import summary_table
from socialsig.interaction.measures.turns import turn_table

__all__ = ["pair_table", "rapport_table", "response_table", "summary_table", "turn_table"]
