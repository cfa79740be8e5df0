"""The exceptions, named as in the book."""


class HopfieldException(ValueError):
    """A value was refused. The call that raised it changed nothing.

    Examples
    --------
    >>> HopfieldNetwork(0)
    Traceback (most recent call last):
    hopfield.errors.HopfieldException: size must be at least 1, not 0
    """


class NeuralNetworkError(HopfieldException):
    """``train``, ``associate`` or ``forget`` refused a pattern, or the rule cannot learn it.

    Examples
    --------
    >>> try:
    ...     HopfieldNetwork(4).train([1, 0])
    ... except NeuralNetworkError as error:
    ...     print(error)
    Can't train a pattern of size 2 on a hopfield network of size 4
    """


class MatrixError(HopfieldException):
    """``present`` or another reader refused a pattern, or a ``Matrix`` method its arguments.

    Examples
    --------
    >>> HopfieldNetwork(4).getMatrix().get(4, 0)
    Traceback (most recent call last):
    hopfield.errors.MatrixError: The row 4 is out of range 0 to 3
    """
