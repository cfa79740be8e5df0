"""A network's state evolving at a temperature, inside the caller's own loop."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield._dynamics.chain import Chain
from hopfield._dynamics.ensemble import Ensemble
from hopfield._dynamics.recorder import RECORDS, Recorder
from hopfield._dynamics.walker import DYNAMICS, UPDATES, draw_seed
from hopfield._patterns.inputs import as_rows, read_array, read_states
from hopfield._patterns.per_neuron import read_mask, read_vector
from hopfield._patterns.spins import float_spins
from hopfield._system.checks import integer, option, optional_module, within
from hopfield._system.types import Bools, Floats, Indices, Record, Seed, Update
from hopfield.errors import HopfieldException, MatrixError
from hopfield.network import HopfieldNetwork

Array = TypeVar("Array", bound=NDArray[Any])
Dynamics = Literal["glauber", "metropolis"]


@dataclass(frozen=True, eq=False)
class Trace:
    """What ``Simulation.run`` recorded, a row after every ``every``-th sweep; None if not asked.

    With R replicas, all but ``sweeps`` have a second axis R.

    Attributes
    ----------
    sweeps : int array, shape (rows,)
        The simulation's sweep count at each row. Empty if nothing was recorded.
    energy : float array, shape (rows,)
    overlaps : float array, shape (rows, P)
    state : bool array, shape (rows, N), or of pictures
    magnetization : float array, shape (rows,)
        The mean spin.

    Examples
    --------
    >>> sim = Simulation(HopfieldNetwork(50), random_patterns(8, 50, rng=0), rng=1)
    >>> trace = sim.run(30, record="state", every=10)
    >>> trace.sweeps.tolist(), trace.state.shape, trace.energy
    ([10, 20, 30], (3, 8, 50), None)
    """

    sweeps: Indices
    energy: Floats | None = None
    overlaps: Floats | None = None
    state: Bools | None = None
    magnetization: Floats | None = None


class Simulation:
    """Stochastic dynamics on a network, one sweep at a time.

    A flip costs ``dE``, its change in ``energy``. One that costs nothing is left to a coin, under
    either dynamics and at zero temperature too, as is every flip at infinite temperature. Each step
    uses the network's weights and bias as they are then, so it may be trained or edited in between.
    ``state``, ``temperature``, ``field`` and ``clamp`` can be assigned. A pickled simulation
    continues bit for bit.

    Parameters
    ----------
    net : HopfieldNetwork
    state : one pattern or a batch, as ``net`` takes them
        A batch of R makes R replicas with independent noise, and every result gains an axis R.
    temperature : float or (R,) array-like
        Zero or above, in the units of the fields: Hebb's memories melt at 1.
    dynamics : {"glauber", "metropolis"}
        Flip with probability ``1 / (1 + exp(dE / T))``, or ``min(1, exp(-dE / T))``.
    update : {"random", "sequential", "sync"}
        One neuron at a time in a new order each sweep, or by index, or all at once.
    field : float, (N,) or (R, N) array-like, optional
        An external field, added to each neuron's own.
    clamp : (N,) or (R, N) boolean mask, optional
        True neurons keep their value.
    exchange : bool
        Parallel tempering. After each sweep, neighbouring replicas swap states with probability
        ``min(1, exp((1/T1 - 1/T2) * (E1 - E2)))``, even and odd pairs in turn.
    rng : seed or Generator, optional
        Drawn from once, to seed the simulation's own generator.

    Raises
    ------
    TypeError
        If ``net`` is not a ``HopfieldNetwork``.
    MatrixError
        For a bad state, or an empty batch.
    HopfieldException
        For any other bad value, and for ``exchange`` without replicas, symmetric weights, and one
        field and clamp for all.

    References
    ----------
    Glauber, "Time-dependent statistics of the Ising model", Journal of Mathematical Physics 4,
    1963.

    Metropolis and others, "Equation of state calculations by fast computing machines", Journal of
    Chemical Physics 21, 1953.

    Hukushima and Nemoto, "Exchange Monte Carlo method and application to spin glass simulations",
    Journal of the Physical Society of Japan 65, 1996.

    Examples
    --------
    >>> pattern = random_patterns(1, 2000, rng=0)[0]
    >>> net = HopfieldNetwork(2000)
    >>> net.train(pattern)
    >>> sim = Simulation(net, [pattern, pattern], temperature=[0.3, 2.0], rng=1)
    >>> trace = sim.run(20)
    >>> sim.overlaps[:, 0] > 0.9  # the cold replica holds the memory, and the hot one loses it
    array([ True, False])
    """

    # What a pickle from before there were replicas lacks
    _replicas: tuple[int, ...] = ()  # (R,), if there are any
    _count = 1  # of states
    _exchange = False

    def __init__(
        self,
        net: HopfieldNetwork,
        state: ArrayLike,
        *,
        temperature: ArrayLike = 0.0,
        dynamics: Dynamics = "glauber",
        update: Update = "random",
        field: ArrayLike | None = None,
        clamp: ArrayLike | None = None,
        exchange: bool = False,
        rng: Seed = None,
    ) -> None:
        if not isinstance(net, HopfieldNetwork):
            raise TypeError(f"net must be a HopfieldNetwork, not {type(net).__name__}")
        self._net, self._size, self._exchange = net, net.size, bool(exchange)
        self._method = option("update", update, UPDATES), option("dynamics", dynamics, DYNAMICS)
        given = read_array(state, MatrixError)
        self._replicas = as_rows(given, self._size, MatrixError, "simulate").shape[:-1]
        self._count = math.prod(self._replicas)
        if not self._count:
            raise MatrixError("A simulation needs a state, but the batch is empty")
        if exchange:
            if not self._replicas:
                raise HopfieldException("exchange needs replicas: pass a batch of states")
            net._current.get().require_energy()
        if net._lookout.due:
            net._lookout.look()
        self._chain = self._new_chain(rng)
        self.state, self.temperature, self.field, self.clamp = given, temperature, field, clamp

    def _new_chain(self, rng: Seed) -> Chain:
        seed = draw_seed(rng)
        if self._replicas:
            return Ensemble(self._size, self._count, *self._method, self._exchange, seed)
        return Chain(self._size, *self._method, seed)

    def step(self) -> int | Indices:
        """Run one sweep, which visits every neuron once.

        Returns
        -------
        int, or ``(R,)`` for replicas
            The number of neurons that flipped.

        Examples
        --------
        >>> net = HopfieldNetwork(100)
        >>> net.train(random_patterns(1, 100, rng=0))
        >>> sim = Simulation(net, corrupt(net.patterns[0], 0.2, rng=1), rng=2)
        >>> sim.step(), sim.step()
        (20, 0)
        """
        return self._chain.step(self._net._current.get())  # type: ignore[no-any-return]

    def run(
        self,
        sweeps: int,
        *,
        temperature: ArrayLike | None = None,
        record: Record | Iterable[Record] = (),
        every: int = 1,
        progress: bool = False,
    ) -> Trace:
        """Run a number of sweeps, on the weights that the network has now.

        Parameters
        ----------
        sweeps : int
        temperature : float or array-like of shape (sweeps,) or (sweeps, R), optional
            For this call only. One value a sweep is an annealing schedule.
        record : any of "energy", "overlaps", "state" and "magnetization"
        every : int
            Record after every ``every``-th sweep of this call.
        progress : bool
            Show a tqdm bar.

        Returns
        -------
        Trace
            With ``sweeps // every`` rows of each recorded quantity.

        Raises
        ------
        HopfieldException
            For a bad count, temperature or name, and for the energy of asymmetric weights.
        ImportError
            For ``progress`` without tqdm.

        Examples
        --------
        >>> net = HopfieldNetwork(100)
        >>> net.train(random_patterns(1, 100, rng=0))
        >>> sim = Simulation(net, random_patterns(1, 100, rng=1)[0], rng=2)
        >>> trace = sim.run(50, temperature=np.linspace(2, 0, 50), record="energy", every=10)
        >>> trace.energy.shape, sim.energy  # annealed to the ground state
        ((5,), -49.5)
        """
        sweeps, every = integer("sweeps", sweeps, 0), integer("every", every, 1)
        temperatures = self._schedule(temperature, sweeps)
        asked = [record] if isinstance(record, str) else () if record is None else record
        names = [option("record", name, RECORDS) for name in asked]
        model = self._net._current.get()
        spins_too = ["magnetization"] * ("overlaps" in names)  # which some rules' overlaps need
        kept = Recorder(model, names + spins_too, sweeps, every, self._replicas, self._shape)
        if progress:
            with optional_module("tqdm.auto", "progress").tqdm(total=sweeps, unit="sweep") as bar:
                end = self._chain.run(
                    model, sweeps, temperatures, kept, lambda done: bar.update(done - bar.n)
                )
        else:
            end = self._chain.run(model, sweeps, temperatures, kept, None)
        counts = end - sweeps + every * np.arange(1, sweeps // every + 1 if names else 1)
        overlaps, spins = kept.overlaps, cast(Floats, kept.magnetization)
        if overlaps is not None:
            overlaps = model.rule.own_overlaps(model, overlaps, lambda: spins)
        return Trace(
            counts, kept.energy, overlaps, kept.state, spins if "magnetization" in names else None
        )

    def _schedule(self, temperature: ArrayLike | None, sweeps: int) -> Floats:
        """For replicas, an array that broadcasts to (sweeps, R)."""
        if temperature is None:
            return np.array(self._chain.temperature)
        schedule = np.ascontiguousarray(given := within("temperature", temperature, 0))
        if given.shape not in ((), (sweeps,), (sweeps, *self._replicas)):
            each = f", or {(sweeps, *self._replicas)} for each replica" if self._replicas else ""
            raise HopfieldException(
                f"temperature must be one value or {sweeps}, one a sweep{each}, "
                f"not of shape {given.shape}"
            )
        return schedule.reshape((sweeps, 1) if self._replicas and given.ndim == 1 else given.shape)

    @property
    def net(self) -> HopfieldNetwork:
        """The network."""
        return self._net

    @property
    def update(self) -> Update:
        """The update order, fixed at construction."""
        return self._method[0]  # type: ignore[return-value]

    @property
    def dynamics(self) -> Dynamics:
        """The acceptance rule, fixed at construction."""
        return self._method[1]  # type: ignore[return-value]

    @property
    def state(self) -> Bools:
        """A read-only copy of the state, in the shape it was given in. Assign to replace it."""
        return self._handed_out(self._chain.get_state())

    @state.setter
    def state(self, value: ArrayLike) -> None:
        given = read_array(value, MatrixError)
        states = read_states(given, self._size, MatrixError, "simulate")
        if states.shape[:-1] != self._replicas:
            has = f"{self._count} states" if self._replicas else "one state"
            raise MatrixError(f"This simulation has {has}, which shape {given.shape} is not")
        self._chain.set_state(states)
        self._shape = given.shape

    @property
    def spins(self) -> Floats:
        """A read-only copy of the state, as float64 -1 and +1."""
        return self._handed_out(float_spins(self._chain.get_state()))

    def _handed_out(self, array: Array) -> Array:
        array.flags.writeable = False
        shared = self._replicas and array.ndim == 1
        return cast(Array, array.reshape(self._shape[1:] if shared else self._shape))

    @property
    def temperature(self) -> float | Floats:
        """T, in the units of the fields: a float or, if it was set so, a read-only ``(R,)``."""
        return self._chain.temperature  # type: ignore[no-any-return]

    @temperature.setter
    def temperature(self, value: ArrayLike) -> None:
        if type(value) is not float or not value >= 0:
            array = within("temperature", value, 0)
            if array.shape not in ((), self._replicas):
                each = f" or {self._count}, one a replica" if self._replicas else ""
                raise HopfieldException(
                    f"temperature must be one number{each}, not of shape {array.shape}: "
                    "give a schedule to run()"
                )
            array.flags.writeable = False
            value = array if array.ndim else float(array)
        self._chain.temperature = value

    @property
    def field(self) -> Floats | None:
        """The external field, read-only, or None. Set a number, one a neuron, or None."""
        field = self._chain.field
        return None if field is None else self._handed_out(field)

    @field.setter
    def field(self, value: ArrayLike | None) -> None:
        field = read_vector("field", value, self._size, self._count)
        self._chain.field = self._shared("field", field) if self._exchange else field

    @property
    def clamp(self) -> Bools | None:
        """The read-only mask of neurons that keep their value, or None."""
        mask = self._chain.mask
        return None if mask is None else self._handed_out(mask)

    @clamp.setter
    def clamp(self, value: ArrayLike | None) -> None:
        mask = read_mask("clamp", value, self._size, self._count, self._shape)
        self._chain.mask = self._shared("clamp", mask) if self._exchange else mask

    @staticmethod
    def _shared(name: str, rows: Array | None) -> Array | None:
        if rows is None or rows.ndim == 1:
            return rows
        if (rows != rows[0]).any():
            raise HopfieldException(f"exchange needs one {name} for all, but the replicas' differ")
        return cast(Array, rows[0])

    @property
    def sweeps(self) -> int:
        """The number of sweeps run so far."""
        return self._chain.sweeps

    @property
    def energy(self) -> float | Floats:
        """The state's energy, external field included: a float, or ``(R,)``."""
        return self._net._current.read(self._chain.energy)  # type: ignore[no-any-return]

    @property
    def overlaps(self) -> Floats:
        """The state's overlap with each trained pattern: ``(P,)`` or ``(R, P)``."""
        return self._net.overlaps(self._chain.get_state())

    @property
    def exchange_rate(self) -> Floats | None:
        """Each neighbouring pair's share of accepted swaps, ``(R - 1,)``; None without exchange."""
        return cast(Ensemble, self._chain).exchange_rate if self._exchange else None

    def __repr__(self) -> str:
        states = f"{self._count} replica{'s' * (self._count != 1)}"
        coldest, hottest = np.min(self.temperature), np.max(self.temperature)
        heat = f"{coldest:g}" if coldest == hottest else f"{coldest:g} to {hottest:g}"
        return (
            f"<{type(self).__name__} of {states if self._replicas else 'one state'} of size "
            f"{self._size}, {self.dynamics} in {self.update} order at T = {heat}"
            f"{' with exchange' if self._exchange else ''}, "
            f"after {self.sweeps} sweep{'s' * (self.sweeps != 1)}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_chain": self._chain.checkpoint()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_shape": (state["_size"],), **state})  # the first release had no shape
        self._chain = self._new_chain(0)
        snapshot, (self.temperature, self.field, self.clamp) = state["_chain"]
        self._chain.restore(snapshot)
