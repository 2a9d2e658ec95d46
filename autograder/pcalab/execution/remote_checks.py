"""Runs the functions of test_my_pca.py on a class in a worker.

A check is a pure function of the responses that it receives, and most submissions return the same
bytes. So each outcome is cached in a decision tree over those responses.
"""

from dataclasses import dataclass, field
from functools import partial

from pcalab.assignment import test_my_pca
from pcalab.cases import Case, CaseSet
from pcalab.checks import Check, CheckOutcome, CheckRunner, discover_checks
from pcalab.execution.remote_estimator import RemoteFactory
from pcalab.execution.session import History, Session

if not __debug__:
    raise RuntimeError("the checks are assert statements, so Python must run without -O")

CHECKS = discover_checks(test_my_pca)
MAX_BRANCHES = 32
MAX_CACHED_RESPONSE_BYTES = 100_000


@dataclass(slots=True)
class DecisionNode:
    """Either the outcome, or the history whose response the check reads next."""

    outcome: CheckOutcome | None = None
    query: History | None = None
    branches: dict[bytes, DecisionNode] = field(default_factory=dict)


_decision_trees: dict[tuple[Check, Case], DecisionNode] = {}


def create_runner(session: Session, cases: CaseSet) -> CheckRunner:
    return CheckRunner(CHECKS, cases, partial(run_remote_check, session))


def run_remote_check(session: Session, check: Check, case: Case) -> CheckOutcome:
    node = _decision_trees.get((check, case))
    while node and node.query:
        node = node.branches.get(session.get_invocation(node.query).response_bytes)
    if node and node.outcome:
        return node.outcome
    # Only the ordinary checks share calls. The others would continue from a repeated fit, in which
    # a randomized class may choose other signs.
    factory = RemoteFactory(session, "" if check.parameters[-1] == "case" else check.id)
    outcome = check.run(factory, case)
    if outcome.error:
        outcome.error.__traceback__ = None  # its frames would keep the session alive
    node = _decision_trees.setdefault((check, case), DecisionNode())
    for query in factory.queries:
        response_bytes = session.get_invocation(query).response_bytes
        if len(response_bytes) > MAX_CACHED_RESPONSE_BYTES:
            return outcome
        if len(node.branches) >= MAX_BRANCHES or node.query is not query:
            node.branches.clear()
        node.query = query
        node = node.branches.setdefault(response_bytes, DecisionNode())
    node.outcome = outcome
    return outcome
