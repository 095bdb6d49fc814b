"""What unbraid raises. The messages are those of the command, so they spell options as flags."""


class Error(Exception):
    """The base class of unbraid's errors."""


class SettingError(Error, ValueError):
    """A setting or an argument is unknown, out of range or at odds with another."""


class DataError(Error, ValueError):
    """Data is missing, unreadable or unfit for its use."""


class RunError(Error):
    """A run folder is missing, taken, in use, damaged or from a later version."""


class DivergedError(Error):
    """Training blew up. The run keeps its last good checkpoint."""


class ResourceError(Error):
    """The work does not fit in this machine's memory or threads."""


class FileError(Error, OSError):
    """The operating system refused to read or write a file."""


class UnbraidWarning(UserWarning):
    """A reason to doubt a result."""
