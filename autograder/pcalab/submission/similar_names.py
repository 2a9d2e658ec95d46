"""Finds the names that a misspelled or alternative name may stand for."""

from collections.abc import Iterable
from difflib import get_close_matches

SYNONYMS = {
    "fit": ("train", "learn", "fittransform"),
    "transform": ("project", "reduce", "predict"),
    "k": ("ncomponents",),  # the handout's symbol for n_components
    "rowstack": ("vstack",),  # Colab's NumPy has both, and the grader's only the second
}


def find_similar_name(name: str, candidates: Iterable[str]) -> str | None:
    """Return `name` if it is in `candidates`, or else one that is spelled almost the same."""
    candidates = list(candidates)
    if name in candidates:
        return name
    return next(iter(suggest_names(name, candidates, min_similarity=0.87)), None)


def suggest_names(name: str, candidates: Iterable[str], min_similarity: float = 0.65) -> list[str]:
    """Return the `candidates` that resemble `name`, apart from case, underscores and `self.`."""
    by_letters: dict[str, list[str]] = {}
    for candidate in candidates:
        if candidate != name and not candidate.endswith("__"):
            by_letters.setdefault(_normalize_name(candidate), []).append(candidate)
    letters = _normalize_name(name)
    matches = get_close_matches(letters, by_letters, n=2, cutoff=min_similarity)
    matches += SYNONYMS.get(letters, ())
    return [candidate for match in matches for candidate in by_letters.get(match, [])]


def _normalize_name(name: str) -> str:
    return name.removeprefix("self.").lower().replace("_", "")
