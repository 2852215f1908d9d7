"""Errors whose message is fit to show a user: the file, the cause and the way out."""

__all__ = [
    "Conflict",
    "InputError",
    "MediaError",
    "ModelError",
    "PluginError",
    "ResultError",
    "SetupError",
    "SocialsigError",
    "UsageError",
]


class SocialsigError(Exception):
    """Base of every expected failure. The command line prints it as one line and exits with 1."""


class InputError(SocialsigError):
    """A file that the user supplied cannot be used."""


class MediaError(InputError):
    """A recording, camera or microphone cannot be read."""


class ResultError(SocialsigError):
    """A result folder cannot be read or written."""


class ModelError(SocialsigError):
    """A model cannot be fetched, loaded or run."""


class SetupError(SocialsigError):
    """A package or system library is missing."""


class PluginError(SocialsigError):
    """Another package's plug-in cannot be loaded, or failed."""


class UsageError(SocialsigError, ValueError):
    """An argument or setting is wrong. The command line exits with 2."""


class Conflict(UsageError):
    """What a correction was made for is no longer there."""
