"""The checks that a student calls in the notebook, and the card that each displays."""

from dataclasses import dataclass, field, replace

from IPython.core.getipython import get_ipython
from IPython.display import HTML, display

from pcalab.checks import GROUPS, PASSED
from pcalab.diagnosis.formatting import format_diagnosis, wrap_text
from pcalab.diagnosis.messages import Diagnosis, diagnose_syntax_error
from pcalab.diagnosis.public_data import load_public_data
from pcalab.names import CLASS_NAME
from pcalab.student import kernel
from pcalab.student.first_fault import FirstFaultFinder
from pcalab.student.local_run import load_checks, run_checks
from pcalab.student.rendering import create_environment

TEMPLATES = create_environment()
STATUS_WORDS = {"blocked": "not checked", "not-attempted": "not filled in"}
MAX_STDOUT_CHARACTERS = 600


@dataclass(frozen=True, repr=False)
class Card:
    heading: str
    paragraphs: list[str] = field(default_factory=list)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    rows: dict[str, str] = field(default_factory=dict)  # each check's title and status
    stdout: str = ""
    is_passing: bool = False

    def _repr_html_(self) -> str:
        return TEMPLATES.get_template("notebook.html").render(card=self, token=kernel.KERNEL_TOKEN)

    def __repr__(self) -> str:
        parts = [
            self.heading,
            *map(wrap_text, self.paragraphs),
            *map(format_diagnosis, self.diagnoses),
        ]
        parts += [f"Your code printed:\n{self.stdout}"] if self.stdout else []
        parts.append("\n".join(f"{title}: {status}" for title, status in self.rows.items()))
        return "\n\n".join(parts).rstrip()


class Grader:
    def __init__(self) -> None:
        shell = get_ipython()
        if shell and kernel.record_cell not in shell.events.callbacks["post_run_cell"]:
            shell.events.register("post_run_cell", kernel.record_cell)
        if shell:  # invisible, but saved with the notebook
            display(HTML(f'<span data-kernel="{kernel.KERNEL_TOKEN}"></span>'))

    def check(self, question: str) -> Card:
        """Run the checks of `question`, which is "fit", "transform" or "habits"."""
        if question not in GROUPS:
            raise ValueError(f"question must be 'fit', 'transform' or 'habits', not {question!r}")
        return create_card(f"`{question}`", get_scored_check_ids(question))


def going_further() -> Card:
    check_ids = [
        i for i, check in load_checks().items() if check.is_optional or i == "ill-conditioned"
    ]
    return create_card("Going further", check_ids, diagnose_each=True)


def get_scored_check_ids(*groups: str) -> list[str]:
    return [i for i in load_public_data().scored_check_ids if load_checks()[i].group in groups]


def create_card(subject: str, check_ids: list[str], diagnose_each: bool = False) -> Card:
    """Run checks on the kernel's class, and diagnose the first failure or each of them."""
    cls, error = kernel.get_namespace().get(CLASS_NAME), kernel.class_cell.error
    if error and cls is kernel.class_cell.cls:
        card = Card("Your class's cell stopped with an error", ["Fix it, and run that cell again."])
        if isinstance(error, SyntaxError):
            return replace(card, diagnoses=[diagnose_syntax_error(error, "your class's cell")])
        return card
    if not isinstance(cls, type):
        return Card(f"`{CLASS_NAME}` is not a class yet", ["Run the cell that holds your class."])
    checks, outcomes = load_checks(), run_checks(cls, check_ids)
    rows = {checks[i].title: STATUS_WORDS.get(o.status, o.status) for i, o in outcomes.items()}
    note = ["This shows your class as it last ran. After an edit, run its cell again."]
    failed_ids = [i for i in check_ids if outcomes[i] is not PASSED]
    if not failed_ids:
        heading = f"{subject} passes all {len(rows)} public checks"
        return Card(heading, note, rows=rows, is_passing=True)
    finder, diagnoses = FirstFaultFinder(cls), []
    for check_id in failed_ids if diagnose_each else failed_ids[:1]:
        is_absent = checks[check_id].is_optional and not hasattr(cls, check_id.replace("-", "_"))
        if not (is_absent and diagnose_each):
            diagnoses.append(finder.diagnose(checks[check_id], outcomes[check_id]))
    unique_diagnoses = list({diagnosis.observation: diagnosis for diagnosis in diagnoses}.values())
    heading = subject if diagnose_each else f"{subject} is not right yet"
    return Card(heading, note, unique_diagnoses, rows, finder.stdout[:MAX_STDOUT_CHARACTERS])
