"""Parses the dates in Brightspace's directory names, which follow the instructor's locale."""

import re
from functools import cache

lazy from babel.dates import get_month_names

LANGUAGES = "en fr es pt nl de it sv da nb fi tr ar hi cy pl"  # Brightspace's that name months
TIME_PATTERN = re.compile(r"(?<!\d)(\d{1,2})\s?[:_h.]?\s?(\d\d)(?:[:_]?(\d\d))?\D*$")
AM_PATTERN = re.compile(r"\ba\.?\s?m\b|\dam\b|上午|午前|오전|\bص\b", re.IGNORECASE)
PM_PATTERN = re.compile(r"\bp\.?\s?m\b|\dpm\b|下午|午後|오후|\bم\b", re.IGNORECASE)


def parse_timestamp(text: str) -> tuple[int, ...]:
    """Return the year, month, day, hour, minute and second, with 0 for a part that is absent."""
    time = TIME_PATTERN.search(text)
    hour, minute, second = map(int, time.groups(default="0")) if time else (0, 0, 0)
    if PM_PATTERN.search(text):
        hour = hour % 12 + 12
    elif AM_PATTERN.search(text):
        hour %= 12
    date = text[: time.start()] if time else text
    numbers = list(map(int, re.findall(r"\d+", date))) or [0]
    year = max(numbers)
    other_numbers = [number for number in numbers if number != year]
    if len(other_numbers) == 2:  # a numeric date, with the month in the middle
        month, day = other_numbers if numbers[0] == year else other_numbers[::-1]
    else:
        words = re.findall(r"[^\s\d.,]+", date.lower())
        month, day = max(map(_parse_month, words), default=0), max(other_numbers, default=0)
    return year, month, day, hour, minute, second


@cache
def _parse_month(word: str) -> int:
    for language in LANGUAGES.split():
        for width in ("abbreviated", "wide"):
            for number, name in get_month_names(width, locale=language).items():
                if word == name.lower().rstrip(".") or (word, number) == ("sept", 9):
                    return int(number)
    return 0
