"""Times pcalab and its peers on the same submissions, in one run. Needs Linux.

Arguments select the sections to run: classes, untuned, peers, single.
"""

import compileall
import json
import os
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from sample_classes import REFERENCE, ClassSpecification, create_code_cell, write_class
from timing import (
    Command,
    measure_core_time,
    measure_peak_memory,
    print_ratio,
    run_command,
    time_command,
)

from pcalab.batch.process_pool import count_processes
from pcalab.execution.interpreter import PACKAGE_DIRECTORY
from pcalab.grading.rubric import Rubric
from pcalab.release.generate import generate_notebook

BIN = Path(sys.executable).parent
PCALAB = BIN / "pcalab"
PLAIN_PYTEST: Command = BIN / "pytest", "-q", "--disable-plugin-autoload"  # as in the handout
BASELINE_TESTS = Path(__file__).with_name("baseline.py").read_text()
NOTEBOOK_CHECK_SCRIPT = """
import statistics, time
from IPython import InteractiveShell
from pcalab.student import lesson
shell, grader, durations = InteractiveShell.instance(), lesson.Grader(), []
for index in range(7):
    shell.run_cell(open("my_pca.py").read() + f"# {index}", store_history=True)
    start = time.perf_counter()
    grader.check("fit")._repr_html_()
    durations.append(time.perf_counter() - start)
print(statistics.median(durations))
"""
TUNED_CLASSES = {
    "300, half wrong": ClassSpecification(),
    "300, with libraries and copies": ClassSpecification(has_libraries=True),
    "300, all right": ClassSpecification(wrong_fraction=0),
    "300, all wrong": ClassSpecification(wrong_fraction=1),
}
UNTUNED_CLASSES = {
    "300, no two with equal results": ClassSpecification(has_distinct_values=True),
    "300, free-form": ClassSpecification(is_free_form=True),
    "300, with libraries, copies and loops": ClassSpecification(has_libraries=True, has_loops=True),
    "60, with 300 more statements": ClassSpecification(60, extra_statement_count=300),
    "60, in notebooks of 20 MB": ClassSpecification(60, output_megabytes=20),
    "3000, half wrong": ClassSpecification(3000),
}


class Benchmark:
    def __init__(self, directory: Path) -> None:
        """Builds the release, and executes the solved lesson."""
        self._directory, self._handout = directory, directory / "student"
        run_command([PCALAB, "build", directory])
        shutil.unpack_archive(directory / "student.zip", self._handout)
        (self._handout / "pca.ipynb").write_bytes(generate_notebook(Rubric(), REFERENCE))
        (self._handout / "my_pca.py").write_text(REFERENCE)
        run_command([BIN / "jupyter", "execute", "--inplace", "pca.ipynb"], self._handout)
        self._notebook = (self._handout / "pca.ipynb").read_bytes()

    def time_classes(self) -> None:
        for name, spec in TUNED_CLASSES.items():
            write_class(self._directory / name, self._notebook, spec)
            print_ratio(f"grade {name}", partial(self._time_grade, name, spec.size), 5)

    def time_untuned(self) -> None:
        for name, spec in UNTUNED_CLASSES.items():
            write_class(self._directory / name, self._notebook, spec)
            print_ratio(f"grade {name}", partial(self._time_grade, name, spec.size))
            if spec.size > 300 or spec.output_megabytes:
                print(f"  peak memory: {measure_peak_memory(self._create_command(name)):.0f} MB")
        ids, name = range(10000, 13000), "3000, half wrong"
        overrides, gradebook = self._directory / "overrides.csv", self._directory / "gradebook.csv"
        overrides.write_text("id,reason,score\n" + "".join(f"{i},Regrade,50\n" for i in ids[::3]))
        rows = "".join(f"Student {i},{i},\n" for i in ids)
        gradebook.write_text(f"Student,ID,PCA (1)\nPoints Possible,,20\n{rows}")
        options: Command = "--overrides", overrides, "--gradebook", gradebook
        measure = partial(self._time_grade, name, len(ids), options)
        print_ratio("grade 3000, with a gradebook and 1000 overrides", measure)
        print_ratio("build", partial(time_command, [PCALAB, "build", self._directory / "again"]))

    def time_peers(self) -> None:
        sources = write_class(self._directory / "peers", self._notebook, ClassSpecification(12))
        notebooks = sorted((self._directory / "peers").iterdir())
        directories = [self._directory / f"plain{index}" for index in range(len(sources))]
        for directory, source in zip(directories, sources, strict=True):
            directory.mkdir()
            (directory / "my_pca.py").write_text(source)
            (directory / "test_pca.py").write_text(BASELINE_TESTS)
        run_pytest = partial(run_command, PLAIN_PYTEST)
        print_ratio("pytest", lambda: measure_core_time(run_pytest, directories))
        print_ratio("nbgrader", partial(self._time_nbgrader, notebooks[:9]))
        print_ratio("otter run", lambda: measure_core_time(self._run_otter, notebooks[:6]))

    def time_single(self) -> None:
        (self._handout / "baseline.py").write_text(BASELINE_TESTS)
        wrong = shutil.copytree(self._handout, self._directory / "wrong")
        code = REFERENCE.replace("axis=0", "axis=1").replace("Vt[: self", "Vt.T[: self")
        (wrong / "my_pca.py").write_text(code.replace("X_centered @", "X @"))
        commands: dict[str, Command] = {
            "plain pytest": [*PLAIN_PYTEST, "baseline.py", "--noconftest"],
            "a student's pytest": [BIN / "pytest"],
            "check": [PCALAB, "check", "my_pca.py"],
        }
        for kind, directory in (("right", self._handout), ("three wrong lines", wrong)):
            for name, command in commands.items():
                print_ratio(f"{name}, {kind}", partial(time_command, command, directory, 3), 5)
        run_checks = partial(run_command, [sys.executable, "-c", NOTEBOOK_CHECK_SCRIPT], wrong)
        print_ratio("grader.check, three wrong lines", lambda: float(run_checks().split()[-1]))
        root = self._directory / "autograder"
        shutil.unpack_archive(self._directory / "gradescope.zip", root / "source")
        run_command(["bash", root / "source" / "setup.sh"])
        (root / "submission").mkdir()
        shutil.copy(self._handout / "pca.ipynb", root / "submission")
        autograder: Command = ["bash", root / "source" / "run_autograder"]
        print_ratio("run_autograder", partial(time_command, autograder, None, 3), 5)
        print(f"  peak memory: {measure_peak_memory(autograder):.0f} MB")

    def _create_command(self, class_name: str) -> Command:
        output_directory = tempfile.mkdtemp(dir=self._directory)
        return PCALAB, "grade", self._directory / class_name, "--out", output_directory

    def _time_grade(self, class_name: str, size: int, options: Command = ()) -> float:
        seconds = time_command([*self._create_command(class_name), *options])
        return seconds * count_processes() / size

    def _run_otter(self, notebook: Path) -> None:
        options: Command = "-a", self._directory / "otter.zip"
        run_command(
            [BIN / "otter", "run", notebook, *options, "-o", tempfile.mkdtemp(dir=self._directory)]
        )

    def _time_nbgrader(self, notebooks: list[Path]) -> float:
        tests = BASELINE_TESTS.replace("from my_pca import MyPCA", "")
        tests += "\nfor name in [name for name in dir() if name[:5] == 'test_']: globals()[name]()"
        metadata = {"grade": True, "grade_id": "t", "points": 8, "locked": True, "solution": False}
        test_cell = create_code_cell("t", tests)
        test_cell["metadata"] = {"nbgrader": metadata | {"schema_version": 3}}
        course = self._directory / "course"
        names = ["source/pca", *(f"submitted/s{index}/pca" for index in range(len(notebooks)))]
        for name, path in zip(names, [notebooks[0], *notebooks], strict=True):
            (course / name).mkdir(parents=True)
            notebook = json.loads(path.read_bytes())
            # Without the lesson's plots and checks, which Otter skips too.
            cells = [cell for cell in notebook["cells"] if not cell["metadata"].get("tags")]
            notebook["cells"] = [*cells, test_cell]
            (course / name / "pca.ipynb").write_text(json.dumps(notebook))
        run_command([BIN / "nbgrader", "generate_assignment", "pca"], course)
        return time_command([BIN / "nbgrader", "autograde", "pca"], course) / len(notebooks)


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # so that the peers keep their bytecode too
    os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    compileall.compile_dir(PACKAGE_DIRECTORY, quiet=1)
    print(f"Python {sys.version.split()[0]}, {count_processes()} cores")
    print(f"{'Core time for each submission':<52}{'time':>10}{'floor':>10}{'ratio':>10}")
    with tempfile.TemporaryDirectory() as directory:
        benchmark = Benchmark(Path(directory))
        for section in sys.argv[1:] or ["classes", "untuned", "peers", "single"]:
            getattr(benchmark, f"time_{section}")()


if __name__ == "__main__":
    main()
