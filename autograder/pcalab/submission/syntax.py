"""Parses code with error recovery: each syntax error is repaired, or replaced by a stub."""

import ast
import math
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from pcalab.submission.indentation import indent_dedented_lines
from pcalab.submission.magics import translate_ipython_syntax
from pcalab.submission.syntax_edits import LineReplacement, iter_edits

# Limits for one cell. Each edit that is tried parses the whole cell again.
MAX_ERRORS, MAX_EDITS_PER_ERROR, MAX_PARSED_CHARACTERS = 300, 24, 3_000_000
BLOCK_START_PATTERN = re.compile(r"(?![\s#)\]}]|$|(else|elif|except|finally)\b)")
# Statements that only the compiler rejects in the wrong context.
CONTEXT_KEYWORD_PATTERN = re.compile(r"(?m)^ {0,7}return\b|\b(break|continue|global|nonlocal)\b")


@dataclass(frozen=True)
class RecoveredSyntaxError:
    line_numbers: range
    message: str
    is_indentation: bool


@dataclass(frozen=True)
class UnparsableBlock:
    """A top-level statement that no edit made valid. It is left out of the tree."""

    line_number: int
    message: str
    text: str


@dataclass(frozen=True)
class ParseResult:
    tree: ast.Module
    errors: tuple[RecoveredSyntaxError, ...] = ()
    unparsable_blocks: tuple[UnparsableBlock, ...] = ()


@lru_cache(maxsize=256)  # submissions share most of the handout's cells
def parse_source(text: str) -> ParseResult:
    result = _try_parse(text)
    if isinstance(result, ParseResult) and "run_line_magic" not in text:
        return result
    lines = translate_ipython_syntax(text).split("\n")
    errors: list[RecoveredSyntaxError] = []
    blocks: list[UnparsableBlock] = []
    max_parse_count = MAX_PARSED_CHARACTERS // len(text)
    for error_count in range(max(5, min(MAX_ERRORS, max_parse_count))):
        result = _try_parse("\n".join(lines))
        if isinstance(result, ParseResult):
            return ParseResult(result.tree, (*errors, *result.errors), tuple(blocks))
        if result.lineno is None:
            break
        index = min(max(result.lineno, 1), len(lines)) - 1
        can_search = error_count * MAX_EDITS_PER_ERROR <= max_parse_count
        if can_search and (edit := _find_best_edit(lines, index, result)):
            line_numbers = range(edit.start + 1, edit.end + 1)
            errors.append(RecoveredSyntaxError(line_numbers, result.msg, edit.is_indentation))
            lines = edit.apply(lines)
        else:
            start, end = _find_enclosing_block(lines, index)
            blocks.append(UnparsableBlock(index + 1, result.msg, "\n".join(lines[start:end])))
            lines[start:end] = [""] * (end - start)
    message = result.msg if isinstance(result, SyntaxError) else ""
    return ParseResult(ast.Module(), (), (*blocks, UnparsableBlock(1, message, text)))


def _try_parse(text: str) -> ParseResult | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            message = "this is not indented as far as the rest of its method"
            errors = [RecoveredSyntaxError(r, message, True) for r in indent_dedented_lines(tree)]
            if CONTEXT_KEYWORD_PATTERN.search(text):
                compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            return ParseResult(tree, tuple(errors))
    except SyntaxError as error:
        return error
    except ValueError as error:
        return SyntaxError(str(error))
    except RecursionError, MemoryError:
        return SyntaxError("nested too deeply")


def _find_best_edit(lines: list[str], index: int, error: SyntaxError) -> LineReplacement | None:
    """Return an edit that moves `error` past line `index`. For indentation, the furthest one."""
    best_edit, best_line_number = None, 0.0
    for edit in islice(iter_edits(lines, index, error), MAX_EDITS_PER_ERROR):
        if best_edit and not edit.is_indentation:
            break
        result = _try_parse("\n".join(edit.apply(lines)))
        line_number = math.inf if isinstance(result, ParseResult) else result.lineno or 0
        if 0 < line_number <= edit.start:  # an unmatched bracket is reported before earlier errors
            line_number = len(lines) + 1
        if line_number > max(best_line_number, index + 1, edit.end):
            best_edit, best_line_number = edit, line_number
    return best_edit


def _find_enclosing_block(lines: list[str], index: int) -> tuple[int, int]:
    """Return the line indexes that bound the top-level statement with an error at `index`."""
    starts = [0]
    for start in range(1, len(lines)):
        if BLOCK_START_PATTERN.match(lines[start]) and not lines[start - 1].startswith("@"):
            starts.append(start)
    start = max(i for i in starts if i <= index)
    # An open bracket or an empty body is reported at the following statement.
    if start and isinstance(_try_parse("\n".join(lines[:start])), SyntaxError):
        return max(i for i in starts if i < start), start
    return start, min((i for i in starts if i > index), default=len(lines))
