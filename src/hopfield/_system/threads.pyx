"""Threads, and how they live with Ctrl-C and fork.

This module is compiled because Python runs signal handlers and switches threads only between
bytecodes. Here neither happens unless the code waits or calls back into Python, so the GIL guards
every counter, and no interruption can leave a lock held.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_allocate_lock, PyThread_type_lock
from cpython.time cimport perf_counter_ns

from hopfield._system.tuning cimport HANDOVER_NS, WATCH_NS, limits

import os
from _thread import RLock, allocate_lock, get_ident, get_native_id, start_new_thread
from queue import SimpleQueue
from threading import main_thread

from hopfield._system.checks import integer
from hopfield._system.machine import usable_cpus


cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int signals)
    unsigned long PyThread_get_thread_ident()

cdef extern from "Python.h":
    int run_signal_handlers "PyErr_CheckSignals"()  # so declared, it leaves an exception pending


cdef Py_ssize_t thread_count = usable_cpus()
cdef list helpers = []
cdef object jobs = SimpleQueue()
cdef long posted = 0  # changes whenever `jobs` gets an entry
cdef long generation = 0  # the forks that led to this process
cdef list forking = [], in_blas = []  # the threads that are doing so
cdef unsigned long signal_thread = main_thread().ident  # the only one that runs handlers
cdef long long last_look = 0  # at Ctrl-C, by that thread


def get_num_threads():
    """Return the most threads that one call uses.

    It starts at ``OMP_NUM_THREADS``, else at the number of CPUs that the process may use.

    Examples
    --------
    >>> get_num_threads() >= 1
    True
    """
    return thread_count


def set_num_threads(n):
    """Set the most threads that one call uses. Results do not depend on it.

    NumPy's BLAS, which projection and continuous memories use, keeps its own thread count.

    Parameters
    ----------
    n : int

    Raises
    ------
    HopfieldException
        If ``n`` is below 1.

    Examples
    --------
    >>> before = get_num_threads()
    >>> set_num_threads(1)
    >>> get_num_threads()
    1
    >>> set_num_threads(before)
    """
    global thread_count
    thread_count = integer("The thread count", n, 1)
    dismiss_helpers()


def split(task, Py_ssize_t total, double cost, Py_ssize_t unit=1, bint uneven=False):
    """Call `task(start, stop)` on pieces that cover `range(total)`, cut at multiples of `unit`.

    `cost` is the whole work in nanoseconds on one core. The pieces are short enough to let Ctrl-C
    through, and `uneven` work gets more of them, so that the threads finish together.

    After Ctrl-C other threads may still be finishing a piece, so a task must hold references to
    its arrays, and write only to ones that the caller then throws away.
    """
    if cost < 2 * limits.worth_a_thread or not total:
        task(0, total)
        return
    cdef Job job = Job.__new__(Job)
    job.task, job.total, job.unit, job.units = task, total, unit, (total + unit - 1) // unit
    cdef Py_ssize_t threads = <Py_ssize_t>min(thread_count, job.units, cost / limits.worth_a_thread)
    cdef double piece = 12 * limits.worth_a_thread if uneven else limits.time_slice
    job.pieces = <Py_ssize_t>min(job.units, threads * (1 + cost / threads // piece))
    job.lead(threads - 1)


cdef bint interrupted() noexcept nogil:
    """Run the signal handlers once a time slice, in work whose length no estimate foretells.

    If one raised, its exception is pending: return -1 at once, all the way up to `check`.
    """
    global last_look
    if (PyThread_get_thread_ident() != signal_thread
            or perf_counter_ns() - last_look < limits.time_slice):
        return False
    with gil:
        last_look = perf_counter_ns()
        return run_signal_handlers() < 0


@cython.final
@cython.internal
cdef class Job:
    """The caller works too, and waits only for helpers that took a piece.

    So helpers that are busy, or that cannot start, cost speed and nothing else.
    """
    cdef object task, error
    cdef object finished  # a lock that the last helper releases, once the caller waits
    cdef Py_ssize_t total, unit, units, pieces, taken
    cdef long helping

    cdef int lead(self, Py_ssize_t wanted) except -1:
        cdef long started_in = generation
        finished = allocate_lock()
        finished.acquire()
        try:
            recruit(wanted)
            for _ in range(wanted):
                post(jobs, self)
            self.work()
            if self.helping:
                watch(&self.helping, self.helping)
            self.finished = finished
            while self.helping:
                if generation != started_in:
                    raise RuntimeError("A forked child can't finish its parent's call")
                finished.acquire(True, 0.1)
            if self.error is not None:
                raise self.error
        finally:
            self.taken, self.task, self.error = self.pieces, None, None
        return 0

    cdef void assist(self) noexcept:
        self.helping += 1
        try:
            self.work()
        except BaseException as error:  # whose traceback would pin the task's arrays
            self.taken, self.error = self.pieces, error.with_traceback(None)
        self.helping -= 1
        if not self.helping and self.finished is not None and self.finished.locked():
            self.finished.release()

    cdef int work(self) except -1:
        cdef Py_ssize_t piece
        task = self.task
        while self.taken < self.pieces:
            piece = self.taken
            self.taken += 1
            task(self.cut(piece), self.cut(piece + 1))
            PyErr_CheckSignals()
        return 0

    cdef Py_ssize_t cut(self, Py_ssize_t piece) noexcept:
        cdef Py_ssize_t longer = self.units % self.pieces
        return min(self.total, (self.units // self.pieces * piece + min(piece, longer)) * self.unit)


@cython.final
@cython.internal
cdef class Helper:
    """A bare thread: unlike one of `threading`, it takes no lock to start and none at exit."""
    cdef bint busy
    cdef object trace  # once it has left its loop, the path that exists until it is gone

    def serve(self, queue):
        cdef Job job = queue.get()
        while job is not None:
            self.busy = True
            job.assist()
            self.busy, job = False, None
            if queue is jobs and queue.empty():
                watch(&posted, posted)
            job = queue.get()
        self.trace = f"/proc/self/task/{get_native_id()}"


cdef int post(queue, Job job) except -1:
    global posted
    queue.put(job)
    posted += 1
    return 0


cdef void watch(const volatile long* value, long now) noexcept:
    """Stay awake, without the GIL, for a short while or until the value changes."""
    cdef long long deadline = perf_counter_ns() + WATCH_NS
    with nogil:
        while value[0] == now and perf_counter_ns() < deadline:
            pass
        deadline = perf_counter_ns() + HANDOVER_NS
        while perf_counter_ns() < deadline:
            pass


cdef int recruit(Py_ssize_t wanted) except -1:
    while len(helpers) < wanted:
        helper = Helper()
        try:
            start_new_thread(helper.serve, (jobs,))
        except RuntimeError:  # at interpreter exit, or at the system's limit
            break
        helpers.append(helper)
    return 0


cdef list dismiss_helpers():
    global helpers, jobs
    dismissed, queue, helpers, jobs = helpers, jobs, [], SimpleQueue()
    for _ in dismissed:
        post(queue, None)
    return dismissed


@cython.final
cdef class Lock:
    """A re-entrant lock that a forked child finds free, whichever thread held it."""

    def __cinit__(self):
        self.lock, self.generation = RLock(), generation

    def __enter__(self):
        if self.generation != generation:
            self.lock, self.generation, self.users = RLock(), generation, 0
        self.lock.acquire()
        self.users += 1

    def __exit__(self, kind, error, traceback):
        if self.users:  # else this is a child that a signal handler forked, and the lock is new
            self.users -= 1
            self.lock.release()


def with_blas(function, *arguments, **options):
    """Call a function that may use BLAS. OpenBLAS hangs a process that forks meanwhile."""
    me = get_ident()
    while forking and me not in forking and me not in in_blas:
        nap()
    in_blas.append(me)
    try:
        return function(*arguments, **options)
    finally:
        in_blas.remove(me)


cdef PyThread_type_lock never_free = PyThread_allocate_lock()


cdef void nap() noexcept:
    """Let other threads run for a moment. time.sleep would run signal handlers."""
    with nogil:
        PyThread_acquire_lock_timed(never_free, 50, False)


def before_fork():
    """Python warns of a fork among threads, so the idle helpers go. The next job recruits more."""
    cdef Helper helper
    me = get_ident()
    forking.append(me)
    while in_blas.count(me) < len(in_blas):
        nap()
    for helper in dismiss_helpers():
        for _ in range(10000):
            if helper.busy or helper.trace is not None and not os.access(helper.trace, os.F_OK):
                break
            nap()


def in_parent():
    forking.remove(get_ident())


def in_child():
    global generation, signal_thread
    generation, signal_thread = generation + 1, get_ident()
    forking.clear()
    dismiss_helpers()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=before_fork, after_in_parent=in_parent, after_in_child=in_child)
