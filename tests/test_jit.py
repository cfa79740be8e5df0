"""The Numba API, from compiled code and from Python."""

import doctest
import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import SETTINGS, network, posix, python
from numpy.testing import assert_array_equal

from hopfield import Simulation, random_patterns, to_bipolar

numba = pytest.importorskip("numba")
from hopfield import jit  # noqa: E402


@numba.njit(nogil=True)
def sweep(handle, spins, temperature, field):
    return jit.sweep(handle, spins, temperature, field)


@numba.njit(nogil=True)
def present(handle, spins, out):
    jit.present(handle, spins, out)


@numba.njit(nogil=True)
def until_closed(handle, spins):
    while True:
        jit.sweep(handle, spins, 5.0)


@pytest.fixture(params=["compiled", "python"])
def calls(request):
    return (sweep, present) if request.param == "compiled" else (jit.sweep, jit.present)


def ones(size=8):
    return np.ones(size, np.int8)


def frozen(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(("kind", "neurons"), SETTINGS)
@pytest.mark.parametrize("options", [{}, {"dynamics": "metropolis", "update": "sequential"}])
def test_it_equals_the_python_calls(calls, kind, neurons, options, rng):
    net, start = network(kind, 70, 6, rng, neurons=neurons), random_patterns(1, 70, rng=rng)[0]
    sim, spins, out = Simulation(net, start, rng=4, **options), to_bipolar(start, np.int8), ones(70)
    with jit.open(net, rng=4, **options) as handle:
        for temperature, field in [(1.5, None), (0.7, rng.normal(size=70)), (0.0, None)]:
            sim.temperature, sim.field = temperature, field
            assert calls[0](handle, spins, temperature, field) == sim.step()
            assert_array_equal(spins, sim.spins)
        calls[1](handle, spins, out)
    assert_array_equal(out, to_bipolar(net.present(sim.state)))


@pytest.mark.parametrize(
    ("which", "arguments", "cause"),
    [
        (0, (0 * ones(), 1.0, None), "spins must be -1 or 1"),
        (0, (ones(7), 1.0, None), "length of spins"),
        (0, (ones(), -1.0, None), "temperature"),
        (0, (ones(), np.nan, None), "temperature"),
        (0, (ones(), 1.0, np.full(8, np.inf)), "field must be finite"),
        (0, (ones(), 1.0, np.zeros(0)), "length of field"),
        (0, (ones(), 1.0, ones()), "field .* float64"),
        (0, (ones(), 1.0, np.zeros(65, np.int8)[1:].view(float)), "field .* aligned"),
        (0, (ones()[::-1], 1.0, None), "spins .* contiguous"),
        (0, (frozen(ones()), 1.0, None), "spins .* writable"),
        (1, (0 * ones(), ones()), "spins must be -1 or 1"),
        (1, (ones(9), ones(9)), "length of spins"),
        (1, (ones(), ones(7)), "length of out"),
        (1, (ones((2, 4)), ones()), "spins .* 1-D"),
        (1, (frozen(ones()), frozen(ones())), "out .* writable"),
    ],
)
def test_a_refusal_changes_nothing(calls, which, arguments, cause, rng):
    net, before = network("hebb", 8, 1, rng), list(map(np.copy, arguments))
    with jit.open(net, rng=1) as handle, jit.open(net, rng=1) as fresh:
        with pytest.raises(ValueError, match=cause):
            calls[which](handle, *arguments)
        np.testing.assert_equal(list(map(np.copy, arguments)), before)
        ours, theirs = ones(), ones()
        jit.sweep(handle, ours, 9.0), jit.sweep(fresh, theirs, 9.0)
    assert_array_equal(ours, theirs)


def test_a_closed_handle_is_refused_even_once_its_place_is_taken(calls, rng):
    net = network("hebb", 8, 1, rng)
    with jit.open(net) as closed:
        pass
    with jit.open(net):
        for handle in closed, 0, -1, 12345:
            with pytest.raises(ValueError, match="closed"):
                calls[0](handle, ones(), 1.0, None)
            with pytest.raises(ValueError, match="closed"):
                calls[1](handle, ones(), ones())


def test_compiled_code_can_catch_a_refusal(rng):
    @numba.njit
    def tolerant(handle, spins, driven):
        try:
            return jit.sweep(handle, spins, -1, np.zeros(8) if driven else None)
        except Exception:
            return -1

    with jit.open(network("hebb", 8, 1, rng)) as handle:
        assert tolerant(handle, ones(), True) == -1  # SystemError, if an error were left set


def test_a_handle_a_thread(rng):
    net = network("hebb", 2000, 20, rng)

    def run(seed):
        spins = ones(2000)
        with jit.open(net, rng=seed) as handle:
            return [sweep(handle, spins, 1.0, None) for _ in range(50)]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, range(6))) == list(map(run, range(6)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("fork", [False, pytest.param(True, marks=posix)])
def test_a_handle_that_is_in_a_call(fork, rng):
    net = network("hebb", 20_000, 20, rng)
    with ThreadPoolExecutor(1) as pool, jit.open(net) as idle:
        with jit.open(net) as handle:
            running, cause = pool.submit(until_closed, handle, ones(20_000)), ""
            deadline = time.monotonic() + 10
            while "in use" not in cause and not running.done():
                assert time.monotonic() < deadline
                time.sleep(0.01)
                with pytest.raises(ValueError) as refusal:
                    jit.present(handle, ones(), ones())
                cause = str(refusal.value)
            if fork and not (child := os.fork()):
                try:
                    with jit.open(net):
                        jit.sweep(idle, ones(20_000), 1.0)
                    os._exit(0)
                finally:
                    os._exit(1)
            assert not fork or os.waitpid(child, 0)[1] == 0
        assert ("closed" if "in use" in cause else "in use") in str(running.exception(30))


def test_a_cached_function_works_in_a_new_process(tmp_path):
    (tmp_path / "user.py").write_text("""
import numba, numpy as np
from hopfield import HopfieldNetwork, jit

@numba.njit(cache=True)
def step(handle, spins):
    jit.present(handle, spins, spins)
    return jit.sweep(handle, spins, 0.0, np.ones(4))

with jit.open(HopfieldNetwork(4)) as handle:
    print(step(handle, np.ones(4, np.int8)), len(step.stats.cache_hits))
try:
    step(handle, np.ones(4, np.int8))
except ValueError as error:
    print(error)
""")
    for hits in 0, 1:
        assert python(["user.py"], cwd=tmp_path).startswith(f"4 {hits}\nThe handle is closed")


def test_numba_is_optional():
    assert "hopfield[numba]" in python("""
        import sys, hopfield
        assert "numba" not in sys.modules
        sys.modules["numba"] = None
        try:
            from hopfield import jit
        except ImportError as error:
            print(error)
    """)


def test_the_docstrings():
    failed, attempted = doctest.testmod(jit)
    assert attempted and not failed
