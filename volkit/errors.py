"""The errors that a user can cause. Each message says what is wrong and what to do."""


class VolkitError(Exception):
    """The base of every error that a user can cause."""


class InputError(VolkitError, ValueError):
    """An argument has a value that cannot be used."""


class InputTypeError(InputError, TypeError):
    """An argument is the wrong kind of thing."""


class InputAttributeError(InputError, AttributeError):
    """Something is asked for what it does not have."""


class FileError(VolkitError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file is not there."""


class ExistingFileError(FileError, FileExistsError):
    """Writing would replace a file."""


class DeviceError(VolkitError, RuntimeError):
    """No device can do the work."""


class DeviceMemoryError(DeviceError, MemoryError):
    """The work does not fit on the device."""


class DisplayError(VolkitError, RuntimeError):
    """No window can be opened."""
