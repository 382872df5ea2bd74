"""The errors that a user can cause. Each message says what is wrong and what to do."""


class VolkitError(Exception):
    """The base of every error that a user can cause."""


class InputError(VolkitError, ValueError):
    """An argument has a value that cannot be used."""


class InputTypeError(InputError, TypeError):
    """An argument is the wrong kind of thing."""


class FilterError(InputError, RuntimeError):
    """A filter's argument cannot be used. SciPy raises either of these."""


class InputAttributeError(InputError, AttributeError):
    """Something is asked for what it does not have."""


class InputIndexError(InputError, IndexError):
    """An index is out of range, or of a kind that is not supported."""


class UnknownNameError(InputError, KeyError):
    """A name is looked up that is not there."""

    __str__ = InputError.__str__  # a KeyError would put the message in quotes


class FileError(VolkitError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file is not there."""


class ExistingFileError(FileError, FileExistsError):
    """Writing would replace a file."""


class BusyFileError(FileError):
    """A file is being written."""


class MissingExtraError(VolkitError, ImportError):
    """An optional package is not installed."""


class HostMemoryError(VolkitError, MemoryError):
    """The work does not fit in the computer's memory."""


class DeviceError(VolkitError, RuntimeError):
    """No device can do the work."""


class DeviceMemoryError(DeviceError, MemoryError):
    """The work does not fit on the device."""


class NotFiniteError(VolkitError, FloatingPointError):
    """A simulation has produced NaN or overflowed."""


class RankError(VolkitError, RuntimeError):
    """Another rank of an MPI job has failed, or has made another call."""


class DisplayError(VolkitError, RuntimeError):
    """No window can be opened."""
