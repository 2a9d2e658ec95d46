"""Reads an instructor's rubric file, and creates the grading configuration for it."""

import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from pcalab.errors import UsageError
from pcalab.execution.client import ResourceLimits
from pcalab.execution.remote_checks import CHECKS
from pcalab.grading.config import GradingConfig
from pcalab.grading.public_data import SOLUTIONS, get_public_data
from pcalab.grading.result import allocate_points, round_points
from pcalab.solutions.cases import create_hidden_cases
from pcalab.submission.files import SubmissionFiles
from pcalab.text import decode_text, normalize_newlines

DEFAULT_RUBRIC_NAME = "the default rubric"
FORGOTTEN_RUBRIC_ADVICE = (
    "a release with its own rubric, so the default one may give other marks: add --rubric with "
    "the file that the release was built from"
)
VALUE_RANGES = {
    "seed": (0, 2**63 - 1),
    "total": (0.01, 10_000),
    "limits.seconds": (0.5, 60),
    "limits.memory_mb": (400, 65536),
}
POINTS_RANGE = (0, 10_000)
INTEGER_KEYS = ("seed", "limits.memory_mb")
STAMP_PREFIX = "# Marked with rubric"
STAMP_PATTERN = re.compile(rf"{STAMP_PREFIX} (\w{{8}}(?:-\w+)?)".encode())


@dataclass(frozen=True)
class Rubric:
    name: str = DEFAULT_RUBRIC_NAME
    text: str = ""  # TOML, with only the values that differ from the default

    @cached_property
    def _values(self) -> dict[str, Any]:
        values = tomllib.loads((SOLUTIONS / "rubric.toml").read_text("utf-8")) | {"total": 0}
        try:  # text that is copied from a web page often has no-break spaces
            _apply_changes(
                values, tomllib.loads(normalize_newlines(self.text).replace("\xa0", " "))
            )
        except (tomllib.TOMLDecodeError, UsageError) as error:
            raise UsageError(f"{self.name}: {error}") from error
        return values

    @property
    def title(self) -> str:
        return str(self._values["handout"]["title"])

    @property
    def notes(self) -> str:
        return str(self._values["handout"]["notes"]).strip()

    @property
    def follow_through(self) -> bool:
        return bool(self._values["follow_through"])

    @property
    def limits(self) -> ResourceLimits:
        return ResourceLimits(**self._values["limits"])

    @cached_property
    def points(self) -> dict[str, float]:
        """Rounded to two decimals, or to more if a check would otherwise be left with nothing."""
        exact = self._exact_points
        smallest, units_per_point = min(filter(None, exact.values()), default=1), 100
        while smallest * units_per_point < 2 and units_per_point < 10**7:
            units_per_point *= 10
        rounded = allocate_points(list(exact.values()), sum(exact.values()), units_per_point)
        return dict(zip(exact, rounded, strict=True))

    @property
    def max_score(self) -> float:
        return round_points(sum(self.points.values()))

    @property
    def _exact_points(self) -> dict[str, float]:
        points: dict[str, float] = self._values["points"]
        if not self._values["total"] or not any(points.values()):
            return points
        scale = self._values["total"] / sum(points.values())
        return {check_id: round(value * scale, 12) for check_id, value in points.items()}

    @cached_property
    def config(self) -> GradingConfig:
        hidden_cases = create_hidden_cases(self._values["seed"])
        data = get_public_data()
        return GradingConfig(self.points, self.follow_through, self.limits, data, hidden_cases)

    def has_same_values(self, other: Rubric) -> bool:
        return self._values == other._values

    @cached_property
    def stamp(self) -> str:
        """Hashes of the points and of the other settings that can change a score."""
        points = repr(list(map(float, self._exact_points.values())))
        if not self.follow_through:
            points += " without follow-through"
        # Only one digit of the seed's hash, because students could search for a seed with more.
        seed = self._values["seed"]
        is_default_seed = not self.text or seed == Rubric()._values["seed"]
        seed_digit = "" if is_default_seed else _hash_text(str(seed))[0]
        limits = repr((float(self.limits.seconds), self.limits.memory_mb))
        return f"{_hash_text(points)}-{_hash_text(limits)[:4]}{seed_digit}"

    @property
    def scores_like_default(self) -> bool:
        return self.stamp == Rubric().stamp

    def matches_stamps(self, stamps: set[str]) -> bool:
        """Handouts of formats 2 and 3 have only the part of the stamp that covers the points."""
        return not stamps or not stamps.isdisjoint([self.stamp, self.stamp.partition("-")[0]])


def read_rubric(path: Path | None) -> Rubric:
    rubric = Rubric(path.name, decode_text(path.read_bytes())) if path else Rubric()
    if unmatched_ids := rubric.points.keys() ^ CHECKS.keys():
        raise UsageError(
            f"the check '{min(unmatched_ids)}' needs both a function in assignment/test_my_pca.py "
            "and a line in solutions/rubric.toml"
        )
    if not any(rubric.points.values()):
        raise UsageError(f"{path}: every check in [points] is worth 0")
    return rubric


def find_rubric_stamps(files: SubmissionFiles) -> set[str]:
    """Return the stamps of the handouts that `files` come from. The default rubric has none."""
    return {
        stamp.decode() for data in files.contents.values() for stamp in STAMP_PATTERN.findall(data)
    }


def _hash_text(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:8]


def _apply_changes(table: dict[str, Any], changes: dict[str, Any], prefix: str = "") -> None:
    for key, value in changes.items():
        name = prefix + key
        if key not in table:
            choices = get_close_matches(key.lower(), table, n=1) or table
            raise UsageError(f"unknown key '{name}'; use {', '.join(choices)}")
        if isinstance(table[key], dict):
            if not isinstance(value, dict):
                raise UsageError(f"'{name}' must be a table: write [{name}] above its keys")
            _apply_changes(table[key], value, f"{name}.")
        elif requirement := _find_unmet_requirement(name, table[key], value):
            raise UsageError(f"'{name}' must be {requirement}, not {value!r}")
        else:
            table[key] = value


def _find_unmet_requirement(name: str, default: object, value: Any) -> str:
    if isinstance(default, bool):
        return "" if isinstance(value, bool) else "true or false, without quotes"
    if isinstance(default, str):
        return "" if isinstance(value, str) else "text in quotes"
    low, high = VALUE_RANGES.get(name, POINTS_RANGE)
    kind, types = ("a whole number", [int]) if name in INTEGER_KEYS else ("a number", [int, float])
    return "" if type(value) in types and low <= value <= high else f"{kind} from {low} to {high}"
