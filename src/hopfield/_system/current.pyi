from collections.abc import Callable
from typing import Concatenate, Generic, ParamSpec, TypeVar

_V = TypeVar("_V")
_T = TypeVar("_T")
_P = ParamSpec("_P")

class Current(Generic[_V]):
    def __init__(self, value: _V) -> None: ...
    def get(self) -> _V: ...
    def read(
        self, compute: Callable[Concatenate[_V, _P], _T], *arguments: _P.args, **none: _P.kwargs
    ) -> _T: ...
    def hold(
        self, compute: Callable[Concatenate[_V, _P], _T], *arguments: _P.args, **none: _P.kwargs
    ) -> _T: ...
    def update(
        self, change: Callable[Concatenate[_V, _P], _V], *arguments: _P.args, **none: _P.kwargs
    ) -> None: ...
    def rewrite(self, plan: Callable[[_V], Callable[[], _V]]) -> None: ...
