import pickle

import pytest

from hopfield import HopfieldNetwork, Simulation, random_patterns, rules


def test_a_simulation_shows_its_settings_and_progress():
    sim = Simulation(HopfieldNetwork(4), [1, 0, 1, 0], dynamics="metropolis", update="sync", rng=0)
    sim.temperature = 0.5
    sim.step()
    assert repr(sim) == (
        "<Simulation of one state of size 4, metropolis in sync order at T = 0.5, after 1 sweep>"
    )


def test_replicas_show_their_count_temperatures_and_exchange():
    net, states = HopfieldNetwork(4), random_patterns(3, 4, rng=0)
    sim = Simulation(net, states, temperature=[2, 1, 0.5], exchange=True, rng=0)
    sim.run(10)
    assert repr(sim) == (
        "<Simulation of 3 replicas of size 4, glauber in random order at T = 0.5 to 2 "
        "with exchange, after 10 sweeps>"
    )
    assert repr(pickle.loads(pickle.dumps(sim))) == repr(sim)
    assert "of 1 replica of size 4" in repr(Simulation(net, states[:1], rng=0))


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (rules.Covariance(0.05), "Covariance(activity=0.05)"),
        (rules.Exponential(2), "Exponential(beta=2.0)"),
        (rules.Polynomial(3, rectified=True), "Polynomial(degree=3, rectified=True)"),
    ],
)
def test_a_rule_shows_the_call_that_builds_it(rule, text):
    assert repr(rule) == text
    assert eval(text, dict(vars(rules))) == rule
