"""The exceptions, named as in the book."""


class HopfieldException(ValueError):
    """A value was refused. The call that raised it changed nothing."""


class NeuralNetworkError(HopfieldException):
    """``train`` or ``forget`` refused a pattern."""


class MatrixError(HopfieldException):
    """``present`` or another reader refused a pattern, or a ``Matrix`` method its arguments."""
