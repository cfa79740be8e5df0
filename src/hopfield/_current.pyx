"""Holds a frozen value that threads read without waiting, and replace in turn.

Compiled for the reason that _threads.pyx gives.
"""

cimport cython

from hopfield._threads cimport Lock

from hopfield.errors import HopfieldException


@cython.final
cdef class Current:
    cdef object value
    cdef Lock lock  # for writers
    cdef object unfinished  # a write in place that has begun
    cdef unsigned long rewrites

    def __init__(self, value):
        self.value, self.lock = value, Lock()

    cpdef get(self):
        if self.unfinished is not None:
            with self.lock:
                self.finish()
        return self.value

    def read(self, compute, *arguments):
        """`compute(value, *arguments)`, repeated under the lock only if a rewrite overlapped it."""
        value = self.get()
        cdef unsigned long rewrites = self.rewrites
        try:
            if self.unfinished is None and value is self.value:
                result = compute(value, *arguments)
                if rewrites == self.rewrites:
                    return result
        except HopfieldException:
            if rewrites == self.rewrites:
                raise
        return self.hold(compute, *arguments)

    def hold(self, compute, *arguments):
        """`compute(value, *arguments)` while other threads' writes wait."""
        with self.lock:
            return compute(self.get(), *arguments)

    def update(self, change, *arguments):
        """Replace the value by `change(value, *arguments)`. If that raises, nothing changes."""
        with self.lock:
            while True:
                old = self.get()
                new = change(old, *arguments)
                if self.value is old:  # else a signal handler made a change meanwhile
                    self.value = new
                    return

    def rewrite(self, plan):
        """Replace the value by one that takes over its memory, as an edit of a Matrix must.

        `plan(value)` may refuse, or returns a function that writes in place and returns the new
        value. That must be safe to repeat: after Ctrl-C, in a signal handler or in a forked
        child, whoever needs the value next finishes it.
        """
        with self.lock:
            while True:
                old = self.get()
                write = plan(old)
                if self.value is old:
                    break
            self.unfinished = write
            self.rewrites += 1
            self.finish()

    cdef finish(self):
        write = self.unfinished
        if write is not None:
            value = write()
            if self.unfinished is write:
                self.value, self.unfinished = value, None
