"""What the library raises."""

import concurrent.futures


class Error(Exception):
    """The base of everything that the library raises."""


class InvalidArgumentError(Error, ValueError):
    """An input or option is wrong, unknown or missing."""


class InvalidModelError(Error):
    """The model is damaged, or breaks its format's rules."""


class UnsupportedError(Error):
    """The model or option is valid, but Foveal cannot run it."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out; the process can go on."""


class CancelledError(Error, concurrent.futures.CancelledError):
    """Queued work was cancelled."""


class TimedOutError(Error, TimeoutError):
    """Queued work did not finish within its timeout."""
