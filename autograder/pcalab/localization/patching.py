"""Runs a class with instrumentation, which reports variables and overrides those of faulty steps.

if __pcalab__.enter_statement("fit", 2):    # inserted. See worker/hooks.py
    U, s, Vt = np.linalg.svd(X)             # the student's statement
"""

import ast
from copy import replace
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from pcalab.cases import Case
from pcalab.comparison import Array, compute_signs, get_component_rows
from pcalab.diagnosis.steps import (
    DECOMPOSE,
    INVERSE,
    PROJECT,
    RECENTER,
    RETURN,
    SELECT,
    STEPS_BY_METHOD,
    Step,
)
from pcalab.execution.client import WorkerClient
from pcalab.execution.session import History, Session
from pcalab.localization.analysis import ClassAnalysis
from pcalab.localization.class_source import create_load_request
from pcalab.localization.rewriting import replace_functions
from pcalab.localization.segments import OTHER_SVD_RESULTS, Segment
from pcalab.solutions.cases import create_case
from pcalab.worker.protocol import (
    HOOKS_NAME,
    NO_STATEMENT_INDEX,
    CallRequest,
    LoadRequest,
    SerializedValue,
    TraceOptions,
    serialize_value,
)

SIGNED_STEPS = (PROJECT, RETURN, INVERSE)  # their values follow the signs of the components


@dataclass(frozen=True)
class PatchSet:
    analysis: ClassAnalysis  # of the class with its typos repaired
    overridden_steps: frozenset[Step] = frozenset()  # the last step of each faulty segment
    skipped: frozenset[tuple[str, int]] = frozenset()  # statements, by method and index
    forces_constructor: bool = False
    inferred_methods: frozenset[str] = frozenset()  # their extra parameters receive k
    uses_columns: bool | None = None  # the layout of overridden components, once it is known
    uses_reference_signs: bool = False  # replaces the components after fit
    captures_all: bool = False  # reports every matrix, not only the checkpoints' values


class PatchedSession(Session):
    def __init__(self, client: WorkerClient, patches: PatchSet) -> None:
        analysis = patches.analysis
        super().__init__(client, _instrument_class(analysis), analysis.source.aliases)
        self.patches = patches
        self._signs: dict[History, Array] = {}
        self._watched = {method: self._list_watched_variables(method) for method in STEPS_BY_METHOD}

    def replace_patches(self, **changes: Any) -> PatchedSession:
        return PatchedSession(self.client, replace(self.patches, **changes))

    def get_signs(self, history: History) -> Array:
        """Return the signs of the components that the last fit in `history` left."""
        fit_history = history.find_last_fit()
        if fit_history not in self._signs:
            components = _solve_fit(fit_history).components
            rows = get_component_rows(self.get_attribute(fit_history, "components"), components)
            self._signs[fit_history] = compute_signs(rows, components)
        return self._signs[fit_history]

    def create_request(self, history: History) -> CallRequest:
        request = super().create_request(history)
        patches, method = self.patches, history.call.method
        request.forces_constructor = patches.forces_constructor
        request.infers_arguments = method in patches.inferred_methods
        if method not in STEPS_BY_METHOD:
            return request
        skipped = frozenset(index for name, index in patches.skipped if name == method)
        request.trace = trace = TraceOptions(self._watched[method], {}, skipped)
        trace.captures_callees = patches.captures_all
        for segment in patches.analysis.segments[method]:
            if segment.step in patches.overridden_steps:
                values = self._compute_overrides(segment, history)
                trace.result = values.pop("", trace.result)
                trace.overrides.setdefault(segment.end, {}).update(values)
            elif segment.step is SELECT and patches.uses_reference_signs:
                value = self._compute_overrides(segment, history)[segment.variable]
                trace.overrides[NO_STATEMENT_INDEX] = {segment.variable: value}
        return request

    def _list_watched_variables(self, method: str) -> dict[int, list[str]]:
        analysis, watched = self.patches.analysis, dict[int, list[str]]()
        if self.patches.captures_all:
            return {s.index + 1: sorted(s.writes - {""}) for s in analysis.statements[method]}
        for segment in analysis.segments[method]:
            if segment.variable:
                watched.setdefault(segment.end, []).append(segment.variable)
        for statement in analysis.find_parameter_writers(method):
            watched.setdefault(statement.index + 1, []).extend(statement.writes)
        return watched

    def _compute_overrides(self, segment: Segment, history: History) -> dict[str, SerializedValue]:
        step = segment.steps[-1]
        signs = tuple(self.get_signs(history).tolist()) if step in SIGNED_STEPS else ()
        values = _compute_reference_values(step, history, signs, bool(self.patches.uses_columns))
        return {name: values.get(name, values[""]) for name in segment.targets or [""]}


@lru_cache(maxsize=2048)
def _compute_reference_values(
    step: Step, history: History, signs: tuple[float, ...], uses_columns: bool
) -> dict[str, SerializedValue]:
    """Return the value of `step` under the key "", and the SVD's other results by name."""
    case, arrays = _solve_fit(history.find_last_fit()), {}
    if step is DECOMPOSE:
        *other_results, array = np.linalg.svd(case.centered_train, full_matrices=False)
        arrays = dict(zip(OTHER_SVD_RESULTS, other_results, strict=True))
    elif step is SELECT:
        array = case.components.T if uses_columns else case.components
    elif step is RECENTER:
        array = history.get_argument() - case.mean
    elif step is INVERSE:
        array = history.get_argument() * signs @ case.components + case.mean
    elif step in SIGNED_STEPS:
        array = (history.get_argument() - case.mean) @ case.components.T * signs
    else:
        array = step.get_expected_value(case)
    return {name: serialize_value(value) for name, value in (arrays | {"": array}).items()}


@lru_cache(maxsize=256)
def _solve_fit(history: History) -> Case:
    X = history.get_argument()
    return create_case("", X, history.call.k, X[:1])


@lru_cache(maxsize=4)
def _instrument_class(analysis: ClassAnalysis) -> LoadRequest:
    source, functions = analysis.source, dict[ast.stmt, ast.stmt]()
    for method, segments in analysis.segments.items():
        if function := source.get_function(method):
            unbound_names = [
                s.variable for s in segments if s.step and s.step.is_local and not s.setter
            ]
            name = source.get_name(method)
            functions[function.node] = _instrument_function(function.node, name, unbound_names)
    return create_load_request(replace_functions(source.program, functions))


def _instrument_function(
    function: ast.FunctionDef, name: str, unbound_names: list[str]
) -> ast.FunctionDef:
    """`unbound_names` are declared local, so that an override can assign them."""
    body: list[ast.stmt] = []
    for variable in unbound_names:
        declaration = ast.AnnAssign(ast.Name(variable, ast.Store()), ast.Constant(None), simple=1)
        body.append(ast.fix_missing_locations(ast.copy_location(declaration, function)))
    for index, statement in enumerate([*function.body, ast.copy_location(ast.Pass(), function)]):
        hook = ast.Attribute(ast.Name(HOOKS_NAME), "enter_statement")
        guard = ast.If(ast.Call(hook, [ast.Constant(name), ast.Constant(index)]))
        ast.fix_missing_locations(ast.copy_location(guard, statement))
        guard.body = [statement]
        body.append(guard)
    return replace(function, body=body)
