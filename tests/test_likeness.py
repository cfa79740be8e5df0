"""The warning about patterns that are too alike for Hebb's rule."""

import warnings

import numpy as np
import pytest
from helpers import trained

from hopfield import HopfieldNetwork, Simulation, corrupt, random_patterns

pytestmark = pytest.mark.filterwarnings("error")

# The first six of Alpaydin and Kaynak's handwritten digits, as scikit-learn has them, above 7.
DIGITS = np.unpackbits(
    np.frombuffer(
        bytes.fromhex(
            "183c262626242c18 181c18381818181c 0c1c3c0c38703c0e "
            "186818180c06261c 08081016343c0c08 303c3c3804060c3c"
        ),
        np.uint8,
    )
).reshape(6, 64)
CALLS = {
    "present": lambda net: net.present(DIGITS[0]),
    "recall": lambda net: net.recall(DIGITS[0]),
    "stable": lambda net: net.stable(),
    "simulation": lambda net: Simulation(net, DIGITS[0]),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("options", [{}, {"storage": "dense"}])
def test_digits_cause_one_warning(call, options):
    net = trained(DIGITS, **options)
    with pytest.warns(UserWarning, match='rule="exponential"') as caught:
        CALLS[call](net)
    assert [warning.filename for warning in caught] == [__file__]
    assert not net.stable().any()
    net.clear()
    net.train(np.tile(DIGITS, (2, 1)))
    CALLS[call](net)


def test_patterns_that_arrive_one_at_a_time_or_after_clear():
    net = trained(random_patterns(50, 64, rng=0))
    net.stable()
    net.clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for digit in DIGITS:
            net.train(digit)
            net.present(digit)
    assert len(caught) == 1


def test_one_alike_pair_among_random_patterns(rng):
    patterns = random_patterns(30, 200, rng=rng)
    with pytest.warns(UserWarning, match="too alike"):
        trained([*patterns, corrupt(patterns[0], 0.05, rng=rng)]).stable()


@pytest.mark.parametrize("size", [1, 2, 3, 4, 8, 16, 40, 64, 500])
def test_random_patterns_never_warn(size, rng):
    unstable = 0
    for count in [2, 3, 6, 12, 32, 200] * 40:
        patterns = random_patterns(count, size, rng=rng)
        unstable += not trained([*patterns[:2], ~patterns[0], *patterns]).stable().all()
    assert unstable


def test_patterns_that_hold_or_are_not_meant_to_do_not_warn(rng):
    pattern = random_patterns(1, 200, rng=rng)[0]
    assert trained([pattern, corrupt(pattern, 0.1, rng=rng)]).stable().all()
    assert trained(DIGITS, rule="exponential").stable().all()
    sequence = HopfieldNetwork(64)
    sequence.associate(DIGITS[:-1], DIGITS[1:])
    assert not sequence.stable().any()
