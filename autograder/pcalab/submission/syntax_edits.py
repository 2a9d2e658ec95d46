"""Proposes edits for a syntax error: repairs first, and then stubs that raise when they run."""

import re
from collections.abc import Iterator
from keyword import iskeyword, kwlist
from typing import NamedTuple

from pcalab.submission.similar_names import suggest_names
from pcalab.text import STRING_OR_COMMENT_PATTERN

STUB_CALL = "__unreadable__()"  # never defined
MAX_STATEMENT_LINES = 8
CLOSING_BRACKETS = {"(": ")", "[": "]", "{": "}"}
TARGET_PATTERN = re.compile(r"return\b|[\w.,\t ]+=(?!=)")
STATEMENT_START_PATTERN = re.compile(r"return\b|\w[\w., ]* = ")
HEADER_PATTERN = re.compile(r"(if|elif|else|for|while|with|try|except|finally|def|class)\b")
FIRST_WORD_PATTERN = re.compile(r"\s*(\w+) +\w")  # only a keyword can start a line in this way
OPERAND_GAP_PATTERN = re.compile(r"(?<=[\w)\]]) +(?=\w)")
CONTINUATION_SUFFIXES = (",", "(", "[", "{", "\\", "+", "-", "*", "/", "@")


class LineReplacement(NamedTuple):
    """Replaces lines[start:end] with `text`, padded so that no line number changes."""

    start: int
    end: int
    text: str
    is_indentation: bool = False

    def apply(self, lines: list[str]) -> list[str]:
        new_lines = self.text.split("\n")
        padding = [""] * (self.end - self.start - len(new_lines))
        return [*lines[: self.start], *new_lines, *padding, *lines[self.end :]]


def iter_edits(lines: list[str], index: int, error: SyntaxError) -> Iterator[LineReplacement]:
    """Yield edits for `error`, which is reported at lines[index], with the likeliest first."""
    recent = [i for i in range(index + 1) if _get_code(lines[i])][-MAX_STATEMENT_LINES:]
    spans = []
    for start in recent:
        end = _find_statement_end(lines, start)
        balances = [_count_open_brackets(line) for line in lines[start:end]]
        if end > start + 1 and any(balances) and (end > index or sum(balances) != 0):
            spans.append((start, end))
    nearest = sorted(recent[::-1][:2], key=lambda i: _count_open_brackets(lines[i]) <= 0)
    spans += [(start, start + 1) for start in nearest]
    if isinstance(error, IndentationError) or "outside" in error.msg:
        for start in nearest:
            yield from _iter_indentation_edits(lines, start, [i for i in recent if i < start])
    for start, end in spans:
        text = "\n".join(lines[start:end])
        for repaired in _iter_repairs(text, error):
            yield LineReplacement(start, end, repaired)
        for stub in _create_stubs(" ".join(map(_get_code, lines[start:end]))):
            yield LineReplacement(start, end, _get_indent(lines[start]) + stub)


def _iter_indentation_edits(
    lines: list[str], start: int, earlier: list[int]
) -> Iterator[LineReplacement]:
    """Align lines[start] with an earlier line: alone, and with the lines that follow its lead."""
    if re.match(r"(import|from|class)\b|@", lines[start]):
        return
    old_indent = _get_indent(lines[start], keep_characters=True)
    above = _get_indent(lines[earlier[-1]], keep_characters=True) if earlier else ""
    end = start + 1
    for index in range(start + 1, len(lines)):
        line = lines[index]
        is_sibling = len(_get_indent(line)) == len(old_indent)
        starts_definition = is_sibling and line.lstrip().startswith(("def ", "@"))
        if line.strip() and (not line.startswith(old_indent) or starts_definition):
            break
        end = index + 1 if line.strip() else end
    for stop in dict.fromkeys([start + 1, end]):
        for indent in dict.fromkeys([above, above + "    ", above[:-4]]):
            shifted = [indent + line.removeprefix(old_indent) for line in lines[start:stop]]
            yield LineReplacement(start, stop, "\n".join(shifted), is_indentation=True)


def _iter_repairs(text: str, error: SyntaxError) -> Iterator[str]:
    """Yield `text` with a keyword, a comma, a bracket, a colon or a no-break space corrected."""
    if "\xa0" in text:
        yield text.replace("\xa0", " ")
    # The same length as `text`, with comments blanked out and strings masked.
    code = STRING_OR_COMMENT_PATTERN.sub(
        lambda m: (" " if m[0][0] == "#" else "_") * len(m[0]), text
    )
    if (word := FIRST_WORD_PATTERN.match(code)) and not iskeyword(word[1]):
        for keyword in suggest_names(word[1], kwlist):
            yield text[: word.start(1)] + keyword + text[word.end(1) :]
    if "forgot a comma" in error.msg:
        for gap in list(OPERAND_GAP_PATTERN.finditer(code))[:3]:
            yield text[: gap.start()] + "," + text[gap.start() :]
    yield from _iter_bracket_repairs(text, code)


def _iter_bracket_repairs(text: str, code: str) -> Iterator[str]:
    """`code` is `text` with its strings and comments masked."""
    expected: list[str] = []
    for index, character in enumerate(code):
        if character in CLOSING_BRACKETS:
            expected.append(CLOSING_BRACKETS[character])
        elif character in expected[-1:]:
            expected.pop()
        elif character in ")]}":
            for bracket in expected[-1:]:
                yield text[:index] + bracket + text[index:]
                yield text[:index] + bracket + text[index + 1 :]
            for extra in [i for i in range(index, -1, -1) if code[i] == character][:3]:
                yield text[:extra] + text[extra + 1 :]
            return
    is_header = HEADER_PATTERN.match(code.lstrip())
    end = len(code.rstrip().removesuffix(":") if is_header else code.rstrip())
    if suffix := "".join(reversed(expected)) + (":" if is_header else ""):
        yield text[:end] + suffix


def _create_stubs(code: str) -> list[str]:
    """Return a stub with the role of `code`, such as assigning its targets, then a plain one."""
    if match := re.match(r"class\s*(\w+)", code):
        return [f"class {match[1]}:"]
    if match := re.match(r"def\s*(\w+)", code):
        return [f"def {match[1]}(self, {'n_components' if match[1] == '__init__' else 'X'}):"]
    if HEADER_PATTERN.match(code):
        return [f"if {STUB_CALL}:", STUB_CALL]
    if match := TARGET_PATTERN.match(code):
        is_blank = not code[match.end() :].strip()  # as in `x = # your code here`
        return [f"{match[0]} {'...' if is_blank else STUB_CALL}", STUB_CALL]
    return [STUB_CALL]


def _find_statement_end(lines: list[str], start: int) -> int:
    """Uses the layout of the lines, because their brackets may be what is wrong."""
    indent_width, end = len(_get_indent(lines[start])), start + 1
    has_body = bool(HEADER_PATTERN.match(lines[start].strip()))
    for index in range(start + 1, min(start + MAX_STATEMENT_LINES, len(lines))):
        code, previous = _get_code(lines[index]), _get_code(lines[end - 1])
        if not code:
            continue
        is_indented = len(_get_indent(lines[index])) > indent_width and not has_body
        is_continuation = (
            previous.endswith(CONTINUATION_SUFFIXES)
            and (code.endswith(CONTINUATION_SUFFIXES) or _count_open_brackets(code) < 0)
            and not STATEMENT_START_PATTERN.match(code)
        )
        if previous.endswith(":") or not (is_indented or is_continuation or code[0] in ")]}"):
            break
        end = index + 1
    return end


def _get_code(line: str) -> str:
    return line.partition("#")[0].strip()


def _count_open_brackets(line: str) -> int:
    return sum(map(_get_code(line).count, "([{")) - sum(map(_get_code(line).count, ")]}"))


def _get_indent(line: str, keep_characters: bool = False) -> str:
    indent = line[: len(line) - len(line.lstrip())]
    return indent if keep_characters else indent.replace("\xa0", " ")
