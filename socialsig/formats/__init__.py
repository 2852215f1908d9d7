"""Other tools' formats, in and out: ELAN, Praat, subtitles, RTTM, WhisperX, CSV and Jefferson transcripts."""

from socialsig.formats.anonymization import anonymized as anonymized
from socialsig.formats.elan_import import import_elan
from socialsig.formats.exporting import FORMATS as FORMATS, export
from socialsig.formats.transcripts import Transcript as Transcript, read_transcript as read_transcript

__all__ = ["export", "import_elan"]
