"""Loads the public cases and the misconceptions' values, which `pcalab build` stores."""

import json
from base64 import b64decode
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from pcalab.cases import Case, CaseSet
from pcalab.comparison import Array
from pcalab.diagnosis.misconceptions import Misconception, Variant

FILE_NAME = "public_data.json"


@dataclass(frozen=True)
class PublicData:
    cases: CaseSet
    misconceptions: list[Misconception]
    lesson_arrays: dict[str, Array]
    numpy_names: list[str]  # the public names of the grader's NumPy
    timeout_seconds: float
    scored_check_ids: list[str]
    source_hash: str  # of the files in solutions/ that the values were computed from


@cache
def load_public_data() -> PublicData:
    text = (files("pcalab.diagnosis") / FILE_NAME).read_bytes()
    public_data: PublicData = json.loads(text, object_hook=_decode_object)
    return public_data


def _decode_object(fields: dict[str, Any]) -> Any:
    if "float64" in fields:
        return np.frombuffer(b64decode(fields["float64"]), "<f8").reshape(fields["shape"])
    for cls in (Case, Variant, Misconception, CaseSet, PublicData):
        if fields.get("class") == cls.__name__:
            del fields["class"]
            return cls(**fields)
    return fields
