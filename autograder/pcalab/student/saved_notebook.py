"""Checks the saved notebook, and warns where the grader would differ from the kernel."""

import json
import re
from dataclasses import replace

from pcalab.checks import GROUPS
from pcalab.names import CLASS_NAME
from pcalab.student import kernel
from pcalab.student.cards import Card, create_card, get_scored_check_ids
from pcalab.student.dependencies import iter_dependency_warnings


def hand_in() -> Card:
    card = create_card("Your class", get_scored_check_ids(*GROUPS))
    if not card.rows:
        return card
    warnings = list(dict.fromkeys(iter_dependency_warnings(kernel.get_namespace()[CLASS_NAME])))
    is_saved, finding = _inspect_saved_notebook()
    if card.is_passing and (warnings or not is_saved):
        card = replace(card, heading=f"{card.heading}, but read this first", is_passing=False)
    return replace(card, paragraphs=[finding, *warnings])


def _inspect_saved_notebook() -> tuple[bool, str]:
    """Return whether the saved file holds the class's cell as it last ran, and a message."""
    path, cell = kernel.find_saved_notebook(), kernel.class_cell
    if path is None:
        return False, "The saved notebook cannot be seen from here, so it was not checked."
    if cell.cls is not kernel.get_namespace()[CLASS_NAME]:
        return False, "Run the cell that defines your class, or hand in the file that does."
    cells = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
    if any(_strip_comments("".join(c["source"])) == _strip_comments(cell.source) for c in cells):
        return True, f"`{path.name}` holds your class's cell as it last ran."
    advice = "Run that cell, save, and run this one again."
    return False, f"`{path.name}` does not hold your class's cell as it last ran. {advice}"


def _strip_comments(source: str) -> list[str]:
    return [line.rstrip() for line in re.sub(r"#.*", "", source).splitlines() if line.strip()]
