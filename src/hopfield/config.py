"""What this installation is and how it runs."""

import platform

import numpy as np

from hopfield._kernels import dispatch
from hopfield._system.threads import get_num_threads

__version__ = "0.4.0"


def show_config() -> None:
    """Print the versions, instruction set and thread count in use.

    Examples
    --------
    >>> show_config()  # doctest: +ELLIPSIS
    hopfield ..., NumPy ..., Python ...
    platform: ...
    instruction set: ...
    threads: ...
    """
    print(f"hopfield {__version__}, NumPy {np.__version__}, Python {platform.python_version()}")
    print(f"platform: {platform.system()} {platform.machine()}")
    print(f"instruction set: {dispatch.isa} (this CPU runs {', '.join(dispatch.supported)})")
    print(f"threads: {get_num_threads()}")
