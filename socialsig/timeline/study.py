"""What a result knows of the study that it belongs to. People are given by the user's names."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Design:
    """The manifest's own columns for one recording. Empty cells are left out."""

    recording: dict[str, str] = field(default_factory=dict)
    people: dict[str, dict[str, str]] = field(default_factory=dict)
    """Everyone whom the manifest names, with the columns that are their own."""
