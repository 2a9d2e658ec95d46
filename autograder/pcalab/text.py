"""Decodes users' bytes, and prepares text and numbers for display."""

import re

lazy from charset_normalizer import from_bytes

# Few enough that a short file is not mistaken for a rare encoding. Latin-1 accepts any byte.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]
CONTROL_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff]")
# A comment or a string literal, also in code that does not parse.
STRING_OR_COMMENT_PATTERN = re.compile(
    r"""#[^\r\n]*|('''|\"\"\")(?:\\.|[^\\])*?(?:\1|\\?\Z)|(['"])(?:\\\r\n|\\.|[^\\\r\n])*?\2""",
    re.DOTALL,
)


def decode_text(data: bytes) -> str:
    return decode_with_encoding(data)[0]


def decode_with_encoding(data: bytes) -> tuple[str, str]:
    """Return the text of `data`, and the name of the encoding in which it was read."""
    match = from_bytes(data, steps=1, cp_isolation=ENCODINGS, threshold=100).best()
    return str(match), match.encoding if match else "utf_8"


def normalize_newlines(text: str) -> str:
    return re.sub(r"\r\r?\n|\r", "\n", text)


def sanitize_text(text: str) -> str:
    """Replace the characters of `text` that control a terminal or cannot be encoded."""
    return CONTROL_CHARACTER_PATTERN.sub("?", text)


def format_points(points: float) -> str:
    """Format `points`, which are already rounded, without floating-point noise."""
    return f"{round(points, 8) + 0:.12g}"
