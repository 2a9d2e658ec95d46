"""The pcalab command. Each subcommand's modules are imported when it runs."""

import argparse
import io
import sys
from pathlib import Path
lazy import json
lazy import traceback

from pcalab import __version__
from pcalab.errors import UsageError
from pcalab.startup import configure_interpreter, import_shallowly
lazy from pcalab.batch.run import BatchOptions, grade_class
lazy from pcalab.execution.interpreter import prestart_interpreter
lazy from pcalab.execution.sandbox_policy import detect_sandbox_policy
lazy from pcalab.grading.rubric import FORGOTTEN_RUBRIC_ADVICE, find_rubric_stamps, read_rubric
lazy from pcalab.grading.self_test import grade_with_self_test, verify_reference_solution
lazy from pcalab.release.build import build_release
lazy from pcalab.reporting.json_report import to_json
lazy from pcalab.reporting.plain_text import format_report
lazy from pcalab.submission.files import read_submission_path


def main() -> int:
    arguments = _create_parser().parse_args()
    configure_interpreter()
    if arguments.run is not _run_build:
        prestart_interpreter(is_sandboxed=sys.platform != "win32")
    # Otherwise numpy.testing imports pytest, which takes longer than NumPy itself.
    sys.modules["pytest"] = None  # type: ignore[assignment]
    import_shallowly("numpy.testing")
    return _run_command(arguments)


def run_arguments(argv: list[str]) -> int:
    """Like `main`, but changes no setting of this process."""
    return _run_command(_create_parser().parse_args(argv))


def _run_command(arguments: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(arguments.run(arguments))
    except (UsageError, OSError) as error:
        print(f"pcalab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("pcalab: interrupted", file=sys.stderr)
        return 130
    except Exception:  # Python's own exit status would be 1, which means a mark
        traceback.print_exc()
        return 2


def _run_check(arguments: argparse.Namespace) -> int:
    path, rubric, policy = arguments.file, read_rubric(arguments.rubric), detect_sandbox_policy()
    if not rubric.matches_stamps(find_rubric_stamps(read_submission_path(path))):
        if not arguments.rubric:
            raise UsageError(f"{path} comes from {FORGOTTEN_RUBRIC_ADVICE}")
        print(f"{path} comes from a release whose rubric is not {rubric.name}.", file=sys.stderr)
    if (
        policy
        and policy.mechanism == "seatbelt"
        and verify_reference_solution(rubric.config, policy)
    ):
        policy = None
    if policy is None:  # `check` is for the user's own files, so it still runs
        print("This machine has no sandbox, so the code runs without one.", file=sys.stderr)
    result = grade_with_self_test(path, rubric.config, policy)
    print(json.dumps(to_json(result), indent=2) if arguments.json else format_report(result))
    print(result.traceback, end="", file=sys.stderr)
    if result.status == "grader-error":
        return 2
    return 0 if result.has_full_marks else 1


def _run_grade(arguments: argparse.Namespace) -> int:
    if (arguments.column or arguments.replace_marks) and not arguments.gradebook:
        raise UsageError("--column and --replace-marks need a --gradebook, and none was given")
    options = {name: value for name, value in vars(arguments).items() if name != "run"}
    return grade_class(BatchOptions(**options))


def _run_build(arguments: argparse.Namespace) -> int:
    print(build_release(arguments.out, read_rubric(arguments.rubric)))
    return 0


def _parse_existing_path(text: str) -> Path:
    path = Path(text)
    if not (path.is_file() or path.is_dir()):
        raise argparse.ArgumentTypeError(f"there is no file or folder {text}")
    return path


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pcalab", description="An autograded PCA exercise.")
    parser.add_argument("--version", action="version", version=f"pcalab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    check = commands.add_parser(
        "check",
        help="grade one submission",
        epilog="Exit status: 0 for full marks, 1 for less, 2 for a wrong call or a grader fault.",
    )
    check.add_argument(
        "file", metavar="FILE", type=_parse_existing_path, help="a .py, .ipynb, folder or zip"
    )
    check.add_argument("--json", action="store_true", help="print the result as JSON")
    check.set_defaults(run=_run_check)

    grade = commands.add_parser(
        "grade",
        help="grade a class",
        epilog="Exit status: 0, or 2 for a wrong call or a grader fault on any submission.",
    )
    _add_grade_arguments(grade)
    grade.set_defaults(run=_run_grade)

    build = commands.add_parser("build", help="write the zips for students, Gradescope and Otter")
    build.add_argument("out", metavar="OUT", type=Path, help="the folder to write them to")
    build.set_defaults(run=_run_build)

    for command in (check, grade, build):
        command.add_argument(
            "--rubric",
            metavar="FILE",
            type=_parse_existing_path,
            help="points, limits and the handout's notes",
        )
    return parser


def _add_grade_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="+",
        type=_parse_existing_path,
        help="the LMS's zip, or a folder; for a student who is in several, the last one counts",
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where results go")
    parser.add_argument(
        "--overrides",
        metavar="CSV",
        type=_parse_existing_path,
        help="your decisions, with the columns id, reason, and score or adjustment",
    )
    parser.add_argument(
        "--gradebook",
        metavar="CSV",
        type=_parse_existing_path,
        help="an export from Canvas, Moodle, Blackboard or Brightspace",
    )
    parser.add_argument("--column", metavar="NAME", help="the gradebook's column to fill")
    parser.add_argument(
        "--replace-marks",
        action="store_true",
        help="also replace gradebook marks that pcalab did not write",
    )
    parser.add_argument(
        "--unconfined",
        action="store_true",
        help="where this machine has no sandbox, run students' code with your own rights",
    )
