"""Splits each method into segments, which end at checkpoints where a step's value is read."""

import ast
from dataclasses import dataclass

from pcalab.diagnosis.steps import (
    CENTER,
    DECOMPOSE,
    MEAN,
    SELECT,
    STEPS_BY_METHOD,
    Step,
)
from pcalab.localization.class_source import ClassSource
from pcalab.localization.method_statements import MethodStatement

OTHER_SVD_RESULTS = ("U", "s")


@dataclass(frozen=True, eq=False)
class Segment:
    method: str
    steps: tuple[Step, ...]  # empty for the statements after fit's last checkpoint
    variable: str  # holds the last step's value
    statements: tuple[MethodStatement, ...]
    end: int  # the checkpoint precedes the statement of this index
    setter: MethodStatement | None  # the last statement that writes `variable`
    targets: tuple[str, ...]  # the variables that receive reference values, if it is faulty

    @property
    def step(self) -> Step | None:
        return self.steps[-1] if self.steps else None


def split_into_segments(
    source: ClassSource,
    method: str,
    statements: list[MethodStatement],
    merged_steps: frozenset[Step],
) -> list[Segment]:
    """A step joins the next one if it is in `merged_steps`, or if its variable is not used."""
    checkpoints: list[tuple[int, tuple[Step, ...]]] = []
    for step in reversed(STEPS_BY_METHOD[method]):
        end = _find_checkpoint(source, step, statements)
        if step.is_local and (end is None or end > checkpoints[0][0] or step in merged_steps):
            next_end, next_steps = checkpoints[0]
            checkpoints[0] = next_end, (step, *next_steps)
        else:
            checkpoints.insert(0, (end or 0, (step,)))
    segments, start = [], 0
    for end, steps in sorted(checkpoints, key=lambda checkpoint: checkpoint[0]):
        variable = get_step_variable(source, steps[-1])
        writers = [s for s in statements if variable in s.writes and s.index < end]
        setter = writers[-1] if writers else None
        # One statement may set the variables of two checkpoints.
        own = [s for s in statements if start <= s.index < end] or writers[-1:]
        targets = _find_targets(steps[-1], variable, setter, own, statements)
        segments.append(Segment(method, steps, variable, tuple(own), end, setter, targets))
        start = end
    if trailing := tuple(statement for statement in statements if statement.index >= start):
        segments.append(Segment(method, (), "", trailing, trailing[-1].index + 1, None, ()))
    return segments


def get_step_variable(source: ClassSource, step: Step) -> str:
    if step in (MEAN, SELECT):
        return f"self.{source.get_name(step.variable.removeprefix('self.'))}"
    return step.variable


def _find_checkpoint(
    source: ClassSource, step: Step, statements: list[MethodStatement]
) -> int | None:
    variable = get_step_variable(source, step)
    method_end = statements[-1].index + 1 if statements else 0
    if not variable:
        return method_end
    if writers := [statement for statement in statements if variable in statement.writes]:
        return writers[-1].index + 1
    # A variable that is read but never written is needed before its first use.
    is_global = any(variable in s.effects.binds for s in source.program.statements)
    readers = [s for s in statements if variable in s.reads and not isinstance(s.node, ast.Expr)]
    if readers and not is_global:
        return readers[0].index
    if step is not SELECT:
        return None
    ends_with_return = statements and isinstance(statements[-1].node, ast.Return)
    return statements[-1].index if ends_with_return else method_end


def _find_targets(
    step: Step,
    variable: str,
    setter: MethodStatement | None,
    own: list[MethodStatement],
    statements: list[MethodStatement],
) -> tuple[str, ...]:
    if not variable:
        return ()
    targets = [variable]
    if step is DECOMPOSE and _is_svd_of_samples(setter):
        for name in OTHER_SVD_RESULTS:
            if all(statement is setter for statement in statements if name in statement.writes):
                targets.append(name)
    # Other names of the same array, as in `self.mean = mu` or `mu = self.mean = ...`.
    match setter.node if setter else None:
        case ast.Assign([ast.Name() | ast.Attribute()], ast.Name(name)):
            if any(name in statement.writes - statement.reads for statement in own):
                targets.append(name)
        case ast.Assign([_, _, *_] as names):
            targets += [name.id for name in names if isinstance(name, ast.Name)]
    return tuple(dict.fromkeys(targets))


def _is_svd_of_samples(setter: MethodStatement | None) -> bool:
    """Otherwise U and s differ from the skeleton's: for a covariance, U holds the directions."""
    if setter is None or not setter.calls_decomposition:
        return True
    match setter.node:
        case ast.Assign(value=ast.Call(args=[ast.Name(matrix), *_])):
            return matrix in (CENTER.variable, "X")
    return False
