"""Runs sequences of calls on one loaded class, and memoizes each response by its history."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pcalab.comparison import MISSING, Array, Value, to_value
from pcalab.execution.client import Invocation, WorkerClient
from pcalab.worker.protocol import (
    CallRequest,
    LoadRequest,
    Response,
    SerializedValue,
    serialize_value,
)

FIT_ATTRIBUTES = ("mean", "components", "n_components")  # returned with each fit
MAX_FATAL_ERRORS = 2  # of one method, after which its later calls are assumed to fail alike


class Call(NamedTuple):
    """A call of `method`, or with no method a read of `attribute`."""

    k: int
    method: str
    instance_index: int = 0
    attribute: str = ""
    is_read_only: bool = False
    perturbation: float = 0
    namespace: str = ""  # histories in different namespaces share no response


NO_CALL = Call(0, "")


@dataclass(eq=False)
class History:
    """A sequence of calls on new instances. Equal sequences are the same object."""

    parent: History | None = None
    call: Call = NO_CALL
    argument: SerializedValue | None = None
    is_integer: bool = False
    _children: dict[object, History] = field(default_factory=dict)

    def extend(self, call: Call, X: Array | None = None) -> History:
        key = call if X is None else (call, X.shape, X.dtype.kind, X.tobytes())
        if key not in self._children:
            child = self._children[key] = History(self, call)
            if X is not None:
                child.argument, child.is_integer = serialize_value(to_value(X)), X.dtype.kind == "i"
        return self._children[key]

    def find_last_fit(self) -> History:
        """Return the latest fit of the instance that this history's last call is on."""
        history = self
        while history.parent and (
            history.call.method != "fit" or history.call.instance_index != self.call.instance_index
        ):
            history = history.parent
        return history

    def get_argument(self) -> Array:
        return np.asarray(self.argument.value if self.argument else ())


EMPTY_HISTORY = History()


class Session:
    """`aliases` maps a skeleton's name to the one that the class uses instead."""

    def __init__(self, client: WorkerClient, load: LoadRequest, aliases: dict[str, str]) -> None:
        self.client, self.aliases, self._load = client, aliases, load
        self.has_called_sklearn = False
        self._invocations: dict[History, Invocation] = {}
        self._fatal_error_counts: Counter[str] = Counter()
        self._last_fatal_invocations: dict[str, Invocation] = {}

    def execute(self, history: History) -> Response:
        """Return the response to the last call of `history`."""
        response = self.get_invocation(history).response
        assert response
        return response

    def get_attribute(self, history: History, name: str) -> Value:
        """Return an attribute that the last call of `history` reported."""
        serialized = self.execute(history).attributes.get(self.aliases.get(name, name))
        return serialized.value if serialized else MISSING

    def get_invocation(self, history: History) -> Invocation:
        invocation = self._invocations.get(history)
        if invocation is None:
            invocation = self._invocations[history] = self._invoke(history)
        return invocation

    def _invoke(self, history: History) -> Invocation:
        parent, method = None, history.call.method
        if history.parent and history.parent is not EMPTY_HISTORY:
            parent = self.get_invocation(history.parent)
            if parent.response and parent.response.error:
                return parent
        if self._fatal_error_counts[method] >= MAX_FATAL_ERRORS:
            return self._last_fatal_invocations[method]
        invocation = Invocation(self._load, self.create_request(history), parent)
        self.client.invoke(invocation)
        assert invocation.response
        self.has_called_sklearn |= bool(invocation.response.sklearn_frames)
        if invocation.response.error and invocation.response.error.is_fatal:
            self._fatal_error_counts[method] += 1
            self._last_fatal_invocations[method] = invocation
        return invocation

    def create_request(self, history: History) -> CallRequest:
        call = history.call
        names: tuple[str, ...] = FIT_ATTRIBUTES if call.method == "fit" else ()
        if call.attribute:
            names = (call.attribute,)
        return CallRequest(
            self._load.class_id,
            call.instance_index,
            call.k,
            self.aliases.get(call.method, call.method),
            history.argument,
            tuple(self.aliases.get(name, name) for name in names),
            is_first_call=history.parent is EMPTY_HISTORY,
            is_integer=history.is_integer,
            is_read_only=call.is_read_only,
            perturbation=call.perturbation,
        )
