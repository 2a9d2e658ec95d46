"""Translates a rubric's limits into the settings that Gradescope needs for them."""

from math import ceil

from pcalab.execution.client import TOTAL_TIMEOUT_FACTOR, ResourceLimits

CONTAINER_SIZES_MB = (768, 1536, 3072, 6144)
GRADER_MEMORY_MB = 256  # for the grader's process and the fork server
TIMEOUT_CHOICES_MINUTES = (10, 20, 40)
STARTUP_SECONDS = 60


def find_unsupported_limit(limits: ResourceLimits) -> str:
    """Return why Gradescope cannot give `limits`, or "" if it can."""
    max_memory_mb = CONTAINER_SIZES_MB[-1] - GRADER_MEMORY_MB
    max_seconds = (60 * TIMEOUT_CHOICES_MINUTES[-1] - STARTUP_SECONDS) // TOTAL_TIMEOUT_FACTOR
    if limits.memory_mb > max_memory_mb:
        return (
            f"Gradescope's largest container has 6 GB, so limits.memory_mb can be at most "
            f"{max_memory_mb} there, not {limits.memory_mb}"
        )
    if limits.seconds > max_seconds:
        return (
            f"Gradescope stops a run at 40 minutes and scores it 0. With limits.seconds = "
            f"{limits.seconds:g}, a submission may take {_compute_minutes(limits)}. "
            f"Use at most {max_seconds}"
        )
    return ""


def format_settings(limits: ResourceLimits) -> str:
    size_mb = min(s for s in CONTAINER_SIZES_MB if s >= limits.memory_mb + GRADER_MEMORY_MB)
    minutes = min(m for m in TIMEOUT_CHOICES_MINUTES if m >= _compute_minutes(limits))
    return f"a container of {size_mb / 1024:g} GB or more and a timeout of {minutes} minutes"


def _compute_minutes(limits: ResourceLimits) -> int:
    return ceil((TOTAL_TIMEOUT_FACTOR * limits.seconds + STARTUP_SECONDS) / 60)
