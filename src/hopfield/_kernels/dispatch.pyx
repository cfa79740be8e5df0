"""Picks the kernels for this CPU. Built for the baseline, so it is safe to import anywhere."""

import importlib
import os

from cpython.pycapsule cimport PyCapsule_GetPointer

from hopfield._system.checks import option


cdef extern from "cpu.h":
    bint runs_avx2()
    bint runs_avx512()


NAMES = ("baseline", "avx2", "avx512")
supported = NAMES[:1 + runs_avx2() + runs_avx512()]


def select(cap):
    """Use the best instruction set that is no higher than `cap` and that this CPU runs."""
    global kernels, isa
    isa = NAMES[min(NAMES.index(option("HOPFIELD_ISA", cap, NAMES)), len(supported) - 1)]
    variant = importlib.import_module(f"hopfield._kernels.{isa}")
    kernels = (<Kernels*>PyCapsule_GetPointer(variant.table, "hopfield.kernels"))[0]


select(os.environ.get("HOPFIELD_ISA") or "avx512")
