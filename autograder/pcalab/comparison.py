"""Converts results to arrays, and compares them. Tolerances scale with the expected value."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy import asarray  # bound at import, because student code may replace np.asarray

type Array = np.ndarray[Any, np.dtype[Any]]

# Wide enough for float32 and iterative solvers. Every known misconception is off by 1e-3 or more.
TOLERANCE = 1e-4
MEAN_TOLERANCE = 1e-5
FLOAT64 = np.dtype(float)
MAX_VECTOR_COUNT = 500


@dataclass(frozen=True)
class NonArray:
    """A result that is not an array of real numbers."""

    description: str


type Value = Array | NonArray

NONE, BLANK, MISSING = NonArray("None"), NonArray("still `...`"), NonArray("missing")


def to_value(result: Any, ignore_imaginary: bool = False) -> Value:
    """Return `result` as a float array, or a description of what it is instead."""
    if type(result) is np.ndarray and result.dtype == FLOAT64:
        return result
    if isinstance(result, NonArray):
        return result
    if result is None or result is ...:
        return NONE if result is None else BLANK
    try:
        array = asarray(None if isinstance(result, range) else result)
    except Exception:
        array = asarray(None)
    if array.dtype.kind not in "iufc":
        type_name = "function" if callable(result) else type(result).__name__
        return NonArray(f"a `{type_name}`, not an array of numbers")
    if array.dtype.kind == "c" and not ignore_imaginary and not is_close(array, array.real, 1e-7):
        return NonArray("an array of complex numbers")
    return array.real.astype(float)


def format_value(value: Value) -> str:
    if isinstance(value, NonArray):
        return value.description
    return f"an array of shape {value.shape}" if value.shape else "a single number"


def is_close(actual: Value, expected: Array, tolerance: float = TOLERANCE) -> bool:
    if isinstance(actual, NonArray) or actual.shape != expected.shape:
        return False
    scale = abs(expected).max(initial=0)
    return bool(abs(actual - expected).max(initial=0) <= tolerance * scale < np.inf)


def is_multiple(actual: Value, expected: Array) -> bool:
    if isinstance(actual, NonArray) or actual.shape != expected.shape or not expected.any():
        return False
    factor = np.vdot(actual, expected) / np.vdot(expected, expected)
    return bool(factor) and is_close(actual, factor * expected)


def normalize_rows(rows: Array) -> Array:
    """Return `rows` scaled to length 1. A row of zeros stays zero."""
    norms = np.sqrt((rows * rows).sum(axis=1, keepdims=True))
    return np.asarray(rows / np.where(norms > 0, norms, 1))


def compute_signs(rows: Array | None, axes: Array) -> Array:
    """Return -1 for each of `axes` that the row of the same index opposes, and otherwise 1."""
    signs = np.ones(len(axes))
    if rows is not None:
        count = min(len(rows), len(axes))
        signs[:count] = np.copysign(1, (rows[:count] * axes[:count]).sum(axis=1))
    return signs


def are_parallel(rows: Array, axes: Array) -> bool:
    """Return whether each row lies along the axis of the same index, as far as both extend."""
    count = min(len(rows), len(axes))
    signed_axes = compute_signs(rows, axes)[:count, None] * axes[:count]
    return bool(abs(normalize_rows(rows[:count]) - signed_axes).max() <= TOLERANCE)


def has_unit_rows(rows: Array) -> bool:
    return bool(abs((rows * rows).sum(axis=1) - 1).max() <= 2 * TOLERANCE)


def contains_axes(rows: Array, axes: Array) -> bool:
    """Return whether each of `axes` is among `rows`, at any index and with either sign."""
    nearest = rows[np.nan_to_num(abs(np.inner(axes, normalize_rows(rows)))).argmax(axis=1)]
    return are_parallel(nearest, axes) and has_unit_rows(nearest)


def get_row_layouts(value: Value, width: int) -> list[Array]:
    """Return those of `value` and its transpose whose rows have `width` entries."""
    if isinstance(value, NonArray) or value.ndim not in (1, 2):
        return []
    layouts = [value, value.transpose()] if value.ndim == 2 else [value[None]]
    return [
        rows for rows in layouts if rows.shape[1] == width and 0 < len(rows) <= MAX_VECTOR_COUNT
    ]


def get_component_rows(value: Value, axes: Array) -> Array | None:
    """Return `value` with a vector in each row. A square one is transposed if that fits `axes`."""
    layouts = get_row_layouts(value, axes.shape[1])
    if len(layouts) == 2 and not are_parallel(layouts[0], axes) and are_parallel(layouts[1], axes):
        return layouts[1]
    return layouts[0] if layouts else None
