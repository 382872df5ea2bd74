"""Defines the errors that a user can cause. Each message says what is wrong and what to do."""


class VolkitError(Exception):
    """The base class of every error that volkit raises for a mistake or a fault.

    Its message says what is wrong, and what to do about it. Where one of Python's own exceptions fits, the
    error is an instance of that too, so you may catch either:

    - `ValueError`, and sometimes `TypeError`, `KeyError`, `IndexError` or `BufferError`, if an argument
      cannot be used.
    - `OSError`, and sometimes `FileNotFoundError` or `FileExistsError`, if a file cannot be read or written.
    - `MemoryError` if the work does not fit, on the host or on the device.
    - `ImportError` if an optional package is missing.
    - `FloatingPointError` if a simulation's `check_finite` has found NaN or an overflow.
    - `ArithmeticError` if a solver does not converge.
    - `RuntimeError` if no device or display can do the work, or another MPI rank has failed.

    Examples
    --------
    >>> try:
    ...     vk.open("missing.h5")
    ... except vk.VolkitError as error:
    ...     print(isinstance(error, FileNotFoundError))
    True
    """


class InputError(VolkitError, ValueError):
    """An argument has a value that cannot be used."""


class InputTypeError(InputError, TypeError):
    """An argument has the wrong type."""


class RealArgumentError(InputTypeError):
    """A stencil gives complex values to its real argument `name`. A simulation then makes that complex."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return f"{self.name} is real, but a complex value follows its boundary rule. Pass it as complex."


class ConvergenceError(VolkitError, ArithmeticError):
    """An iterative solver has not reached its tolerance."""


class FilterError(InputError, RuntimeError):
    """A filter's argument cannot be used. SciPy raises ValueError or RuntimeError there, so this is both."""


class InputAttributeError(InputError, AttributeError):
    """An object is asked for an attribute that it does not have."""


class InputBufferError(InputError, BufferError):
    """An array cannot pass through DLPack as it is asked to."""


class InputIndexError(InputError, IndexError):
    """An index is out of range, or of a kind that is not supported."""


class UnknownNameError(InputError, KeyError):
    """A name is looked up that is not there."""

    __str__ = InputError.__str__  # KeyError's own would put the message in quotes.


class FileError(VolkitError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file is not there."""


class ExistingFileError(FileError, FileExistsError):
    """Writing would replace a file."""


class BusyFileError(FileError):
    """A file cannot be used, because it is being written."""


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
