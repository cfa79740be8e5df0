"""Holds a frozen value that threads read without waiting, and replace in turn.

Compiled for the reason that _threads.pyx gives.
"""

cimport cython

from hopfield._system.threads cimport Lock

from hopfield.errors import HopfieldException


@cython.final
cdef class Current:
    cdef object value
    cdef Lock lock  # for writers
    cdef object unfinished  # a write in place that has begun
    cdef unsigned long updates, rewrites
    cdef list journal  # the updates that have interrupted one that had to start again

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
        """Replace the value by `change(value, *arguments)`. If that raises, nothing changes.

        If a signal handler makes a change meanwhile, this one starts again from there. But a timer
        would do so for ever, so from then on the handlers' changes are made again on top of it.
        """
        cdef list outer, journal = None
        cdef unsigned long start, repeated
        with self.lock:
            outer = self.journal
            try:
                while True:
                    old, start = self.get(), self.updates + self.rewrites
                    new, repeated = change(old, *arguments), 0
                    try:
                        for other, its_arguments in journal or ():  # which may grow meanwhile
                            new, repeated = other(new, *its_arguments), repeated + 1
                    except HopfieldException:  # it only makes sense before this change
                        pass
                    if self.updates + self.rewrites - start == repeated:
                        break
                    journal = self.journal = []
            finally:
                self.journal = outer
            self.value, self.updates = new, self.updates + 1
            if outer is not None:
                outer.append((change, arguments))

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
