"""A network's state evolving at a temperature, inside the caller's own loop."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield._arrays import new_array
from hopfield._checks import integer, option, within
from hopfield._dynamics.chain import Chain
from hopfield._dynamics.walker import DYNAMICS, UPDATES, draw_seed
from hopfield._inputs import read_array, read_states
from hopfield._model import Model
from hopfield._per_neuron import read_mask, read_vector
from hopfield._spins import float_spins
from hopfield._types import Bools, Floats, Seed, Update
from hopfield.errors import HopfieldException, MatrixError
from hopfield.network import HopfieldNetwork

Array = TypeVar("Array", bound=NDArray[Any])

RECORDS = ("energy", "overlaps", "state")


@dataclass(frozen=True, eq=False)
class Trace:
    """What ``Simulation.run`` recorded, a row after every ``every``-th sweep; None if not asked.

    Attributes
    ----------
    sweeps : int array, shape (rows,)
        The simulation's sweep count at each row.
    energy : float array, shape (rows,)
    overlaps : float array, shape (rows, P)
    state : bool array, shape (rows, N)
    """

    sweeps: Any
    energy: Any = None
    overlaps: Any = None
    state: Any = None


class Simulation:
    """Stochastic dynamics on a network, one sweep at a time.

    A flip costs ``dE``, its change in ``energy``. Zero temperature is the limit of the dynamics, so
    at a tie Glauber tosses a coin and Metropolis flips. Each step uses the network's weights and
    bias as they are then, so it may be trained or edited in between. A pickled simulation
    continues bit for bit.

    Parameters
    ----------
    net : HopfieldNetwork
    state : array-like, shape (N,), or a picture
    temperature : float
    dynamics : {"glauber", "metropolis"}
        Flip with probability ``1 / (1 + exp(dE / T))``, or ``min(1, exp(-dE / T))``.
    update : {"random", "sequential", "sync"}
    field : float or array-like of shape (N,), optional
        An external field.
    clamp : boolean mask, shape (N,), optional
        True neurons keep their value.
    rng : seed or Generator, optional
        Drawn from once, to seed the simulation's own generator.
    """

    def __init__(
        self,
        net: HopfieldNetwork,
        state: ArrayLike,
        *,
        temperature: float = 0.0,
        dynamics: Literal["glauber", "metropolis"] = "glauber",
        update: Update = "random",
        field: ArrayLike | None = None,
        clamp: ArrayLike | None = None,
        rng: Seed = None,
    ) -> None:
        if not isinstance(net, HopfieldNetwork):
            raise TypeError(f"net must be a HopfieldNetwork, not {type(net).__name__}")
        self._net, self._size = net, net.size
        self._method = option("update", update, UPDATES), option("dynamics", dynamics, DYNAMICS)
        self._chain = Chain(self._size, *self._method, draw_seed(rng))
        self.state, self.temperature, self.field, self.clamp = state, temperature, field, clamp

    def step(self) -> int:
        """Run one sweep, and return the number of neurons that flipped."""
        return self._chain.step(self._net._current.get())

    def run(
        self,
        sweeps: int,
        *,
        temperature: ArrayLike | None = None,
        record: str | Iterable[str] = (),
        every: int = 1,
    ) -> Trace:
        """Run a number of sweeps, on the weights that the network has now.

        Parameters
        ----------
        sweeps : int
        temperature : float or array-like of shape (sweeps,), optional
            For this call only. One value a sweep is an annealing schedule.
        record : any of "energy", "overlaps" and "state"
        every : int
            Record after every ``every``-th sweep of this call.
        """
        sweeps, every = integer("sweeps", sweeps, 0), integer("every", every, 1)
        if temperature is None:
            temperatures = np.array(self._chain.temperature)
        else:
            temperatures = within("temperature", temperature, 0)
        if temperatures.shape not in ((), (sweeps,)):
            raise HopfieldException(
                f"temperature must be one value or {sweeps}, one a sweep, "
                f"not of shape {temperatures.shape}"
            )
        names = [record] if isinstance(record, str) else () if record is None else record
        names = [option("record", name, RECORDS) for name in names]

        model, rows = self._net._current.get(), sweeps // every if names else 0
        if "energy" in names:
            model.require_energy()
        energy = new_array((rows,)) if "energy" in names else None
        overlaps = new_array((rows, len(model.patterns))) if "overlaps" in names else None
        state = new_array((rows, *self._shape), np.bool_) if "state" in names else None
        end = self._chain.run(model, sweeps, temperatures, every, energy, overlaps, state)
        return Trace(end - sweeps + every * np.arange(1, rows + 1), energy, overlaps, state)

    @property
    def net(self) -> HopfieldNetwork:
        """The network."""
        return self._net

    @property
    def update(self) -> str:
        """The update order, fixed at construction."""
        return self._method[0]

    @property
    def dynamics(self) -> str:
        """The acceptance rule, fixed at construction."""
        return self._method[1]

    @property
    def state(self) -> Bools:
        """A read-only copy of the state, in the shape it was given in. Assign to replace it."""
        return self._handed_out(self._chain.get_state())

    @state.setter
    def state(self, value: ArrayLike) -> None:
        given = read_array(value, MatrixError)
        states = read_states(given, self._size, MatrixError, "simulate")
        if states.ndim != 1:
            raise MatrixError(f"A simulation has one state, not a batch of shape {states.shape}")
        self._chain.set_state(states)
        self._shape = given.shape

    @property
    def spins(self) -> Floats:
        """A read-only copy of the state, as float64 -1 and +1."""
        return self._handed_out(float_spins(self._chain.get_state()))

    def _handed_out(self, array: Array) -> Array:
        array.flags.writeable = False
        return cast(Array, array.reshape(self._shape))

    @property
    def temperature(self) -> float:
        """T, in the units of the fields."""
        return self._chain.temperature

    @temperature.setter
    def temperature(self, value: float) -> None:
        if type(value) is not float or not value >= 0:
            array = within("temperature", value, 0)
            if array.ndim:
                raise HopfieldException("temperature must be one number: give a schedule to run()")
            value = float(array)
        self._chain.temperature = value

    @property
    def field(self) -> Floats | None:
        """The external field, read-only, or None. Set a number, one a neuron, or None."""
        field = self._chain.field
        return None if field is None else self._handed_out(field)

    @field.setter
    def field(self, value: ArrayLike | None) -> None:
        self._chain.field = read_vector("field", value, self._size)

    @property
    def clamp(self) -> Bools | None:
        """The read-only mask of neurons that keep their value, or None."""
        mask = self._chain.mask
        return None if mask is None else self._handed_out(mask)

    @clamp.setter
    def clamp(self, value: ArrayLike | None) -> None:
        self._chain.mask = read_mask("clamp", value, self._size)

    @property
    def sweeps(self) -> int:
        """The number of sweeps run so far."""
        return self._chain.sweeps

    @property
    def energy(self) -> float:
        """The state's energy, external field included."""
        chain = self._chain
        return float(self._net._current.read(Model.energy, chain.get_state(), chain.field))

    @property
    def overlaps(self) -> Floats:
        """The state's overlap with each trained pattern."""
        return self._net.overlaps(self._chain.get_state())

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_chain": self._chain.checkpoint()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_shape": (state["_size"],), **state})  # the first release had no shape
        self._chain = Chain(self._size, *self._method, draw_seed(0))
        snapshot, (self.temperature, self.field, self.clamp) = state["_chain"]
        self._chain.restore(snapshot)
