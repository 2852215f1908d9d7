"""Result folders: the record (observations, edits, settings) and the tables derived from it."""

from socialsig.interaction.measures.tables import codebook
from socialsig.results.atomic import write_atomic as write_atomic
from socialsig.results.folder import check_writable as check_writable, csv_text as csv_text, find, load as load, tables
from socialsig.results.record import (
    FORMAT_VERSION as FORMAT_VERSION,
    Header as Header,
    Record as Record,
    is_result as is_result,
    load_record as load_record,
    read_header as read_header,
)
from socialsig.results.writing import changing, edit, save as save, write_output

__all__ = ["changing", "codebook", "edit", "find", "tables", "write_output"]
