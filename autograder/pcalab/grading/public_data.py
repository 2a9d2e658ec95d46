"""Computes the public data from solutions/: the cases, and the values of each misconception."""

import ast
import json
import tomllib
from base64 import b64encode
from dataclasses import fields, is_dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import numpy as np

from pcalab.cases import Case
from pcalab.comparison import Array, NonArray, to_value
from pcalab.diagnosis.misconceptions import Misconception, Variant
from pcalab.diagnosis.public_data import PublicData, load_public_data
from pcalab.diagnosis.steps import RATIO, RETURN, STEPS, Step, get_arguments
from pcalab.errors import UsageError
from pcalab.names import CLASS_NAME
from pcalab.solutions.cases import create_lesson_arrays, create_public_cases

SOLUTIONS = files("pcalab.solutions")
SOURCE_FILES = ("cases.py", "misconceptions.toml", "reference.py")
MISCONCEPTIONS_PATH = "solutions/misconceptions.toml"
STEPS_BY_ID = {step.id: step for step in STEPS if step is not RETURN}
# The variable of reference.py that holds each optional step's value.
OPTIONAL_VARIABLES = {"ratio": "self.variance_ratio", "inverse": "X_rebuilt"}


@cache
def get_public_data() -> PublicData:
    """Return the stored public data, or compute it if solutions/ was edited since."""
    stored = load_public_data()
    return stored if stored.source_hash == hash_sources() else compute_public_data()


def hash_sources() -> str:
    texts = [(SOLUTIONS / name).read_text("utf-8-sig") for name in SOURCE_FILES]
    return sha256(repr(texts).encode()).hexdigest()


def compute_public_data() -> PublicData:
    """The rubric's settings are left empty. `build` fills them in for student.zip."""
    cases = create_public_cases()
    try:
        entries = tomllib.loads((SOLUTIONS / "misconceptions.toml").read_text("utf-8-sig"))
        misconceptions = [_create_misconception(e, cases.typical) for e in entries["misconception"]]
    except KeyError as error:
        raise UsageError(f"{MISCONCEPTIONS_PATH}: missing key or unknown step {error}") from error
    except (tomllib.TOMLDecodeError, SyntaxError) as error:
        raise UsageError(f"{MISCONCEPTIONS_PATH}: {error}") from error
    return PublicData(
        cases,
        misconceptions,
        create_lesson_arrays(),
        numpy_names=[name for name in dir(np) if not name.startswith("_")],
        timeout_seconds=0,
        scored_check_ids=[],
        source_hash=hash_sources(),
    )


def _create_misconception(entry: dict[str, Any], cases: list[Case]) -> Misconception:
    variants = []
    for variant in entry.get("variants", []):
        step = STEPS_BY_ID[variant["step"]]
        runs = [_run_mutant(step, variant["code"], case) for case in cases]
        later_steps = [s for s in STEPS[STEPS.index(step) :] if s.method == step.method]
        values = {s.id: [run.get(s) for run in runs] for s in later_steps if s is not RETURN}
        variants.append(Variant(variant["observation"], step.id, values))
    return Misconception(
        entry["id"],
        entry["title"],
        entry["explanation"],
        entry["hint"],
        entry.get("observation", ""),
        variants,
    )


def _run_mutant(mutated_step: Step, code: str, case: Case) -> dict[Step, Array]:
    """Run the reference with `code` in the blank of `mutated_step`. Returns the steps' values."""
    method = "fit" if mutated_step is RATIO else mutated_step.method
    variables = {
        OPTIONAL_VARIABLES.get(step.id, step.variable): step
        for step in STEPS_BY_ID.values()
        if step.method == mutated_step.method
    }
    tree = ast.parse((SOLUTIONS / "reference.py").read_text("utf-8-sig"))
    namespace: dict[str, Any] = {}
    exec(compile(tree, "reference.py", "exec"), namespace)
    namespace |= {"self": namespace[CLASS_NAME](case.k), "X_train": case.X_train}
    namespace["self"].fit(case.X_train)
    namespace["self"].components = case.components  # whose signs do not depend on LAPACK
    [function] = [n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef) and n.name == method]
    namespace[function.args.args[1].arg] = get_arguments(method, case, 1)[0].copy()
    *setup, expression = code.strip().split("\n")
    values = {}
    for statement in function.body:
        if not isinstance(statement, ast.Assign):
            continue
        target, source = ast.unparse(statement.targets[0]), ast.unparse(statement)
        variable = target.strip("()").rpartition(" ")[2]
        if variables.get(variable) is mutated_step:
            source = "\n".join([*setup, f"{target} = {expression}"])
        compiled = compile(source, f"the code of a variant of '{mutated_step.id}'", "exec")
        try:
            with np.errstate(all="ignore"):
                exec(compiled, namespace)
        except Exception:  # raising on some cases is part of what a misconception does
            break
        value = to_value(eval(variable, namespace))
        if variable in variables and not isinstance(value, NonArray):
            values[variables[variable]] = value
    return values


def encode_public_data(data: PublicData) -> bytes:
    return json.dumps(data, default=_encode_object, indent=0, sort_keys=True).encode() + b"\n"


def _encode_object(value: Any) -> dict[str, Any]:
    if is_dataclass(value):
        members = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"class": type(value).__name__, **members}
    return {"shape": value.shape, "float64": b64encode(value.astype("<f8").tobytes()).decode()}
