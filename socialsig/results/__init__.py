"""Result folders: the record (observations, edits, settings) and the tables derived from it."""

from socialsig.interaction.measures.codebook import codebook
from socialsig.results.atomic import write_atomic
from socialsig.results.folder import check_writable, find, load
from socialsig.results.record import FORMAT_VERSION, Header, Record, is_result, load_record, read_header
from socialsig.results.tabular import csv_text, tables
from socialsig.results.writing import changing, edit, save, write_output

__all__ = [
    "FORMAT_VERSION",
    "Header",
    "Record",
    "changing",
    "check_writable",
    "codebook",
    "csv_text",
    "edit",
    "find",
    "is_result",
    "load",
    "load_record",
    "read_header",
    "save",
    "tables",
    "write_atomic",
    "write_output",
]
