"""A submission's files as source code, each parsed on first use."""

import re
from pathlib import Path, PurePosixPath

from pcalab.submission.cells import CodeCell, SourceByLocation, extract_code_cells, parse_cells
from pcalab.submission.errors import InvalidSubmissionError
from pcalab.submission.files import SOURCE_SUFFIX_PATTERN, SubmissionFiles, read_submission_path
from pcalab.text import decode_text

MAX_CODE_CHARACTERS = 500_000
PCA_CLASS_PATTERN = re.compile(r"\bclass\s*\w*pca", re.I)
RAW_CLASS_PATTERN = re.compile(
    r"class\s+\w*pca\w*\s*[(:]|def\s+fit\b", re.IGNORECASE
)  # also in JSON
CLASS_HINT_PATTERN = re.compile(r"\b(?:MyPCA\b|class\s*\w*(?i:pca)|def\s+_*(?i:fit|transform))")
PACKAGE_MARKER = "pcalab/student/lesson.py"  # in the handout's copy of this package


class Submission:
    def __init__(self, files: SubmissionFiles, helper_directory: Path | None = None) -> None:
        """`helper_directory` is searched for helper modules that are not among `files`."""
        self.code: dict[str, SourceByLocation] = {}
        self.markdown: SourceByLocation = {}
        self.unread_files = dict(files.unread_files)
        self._helper_directory = helper_directory
        self._cells: dict[str, list[CodeCell]] = {}
        self._parsed_character_count = 0
        for name, data in exclude_handout_package(files.contents).items():
            try:
                self.code[name], markdown = extract_code_cells(name, data)
                self.markdown |= markdown
            except InvalidSubmissionError as error:
                self.unread_files[name] = error.reason

    def find_class_files(self) -> list[str]:
        """Return the files that may define the class, including those from `%%writefile`."""
        for name in list(filter(self._has_class_hint, self.code)):
            self.get_cells(name)
        names = filter(self._has_class_hint, self.code)
        return sorted(names, key=lambda n: (not SOURCE_SUFFIX_PATTERN.search(n), len(n), n))

    def get_cells(self, name: str) -> list[CodeCell]:
        if name in self._cells:
            return self._cells[name]
        character_count = sum(map(len, self.code[name].values()))
        if self._parsed_character_count + character_count > MAX_CODE_CHARACTERS:
            limit = f"{MAX_CODE_CHARACTERS:,} characters of code"
            self.unread_files[name] = f"{name} is past the limit of {limit}."
            return []
        self._parsed_character_count += character_count
        self._cells[name], written_files = parse_cells(self.code[name])
        for file, code in written_files.items():
            path = str(PurePosixPath(name).parent / PurePosixPath(file).name)
            if path in self._cells and path != name:  # a copy on disk is a separate candidate
                path = f"{name}/{PurePosixPath(file).name}"
            self.code[path] = code
        return self._cells[name]

    def find_module_file(self, module: str, importer: str) -> str | None:
        """Return the file nearest to `importer` that `import module` could mean."""
        stem = module.replace(".", "/")
        pattern = re.compile(rf"(^|/){re.escape(stem)}(/__init__)?\.(?i:py|ipynb)$")
        names = [name for name in self.code if pattern.search(name) and name != importer]
        if not names:
            paths = [path for path in (f"{stem}.py", f"{stem}/__init__.py") if path != importer]
            return next(filter(self._load_helper_file, paths), None)
        directory = importer.rpartition("/")[0]
        return min(names, key=lambda name: (not name.startswith(directory), len(name)))

    def _load_helper_file(self, name: str) -> bool:
        if not self._helper_directory or not (self._helper_directory / name).is_file():
            return False
        contents = read_submission_path(self._helper_directory / name).contents
        code, _ = extract_code_cells(name, b"".join(contents.values()))
        if PCA_CLASS_PATTERN.search("".join(code.values())):
            return False  # a separate attempt, which may be a classmate's
        self.code[name] = code
        return True

    def _has_class_hint(self, name: str) -> bool:
        return any(CLASS_HINT_PATTERN.search(text) for text in self.code[name].values())


def find_class_file_names(files: SubmissionFiles) -> list[str]:
    """Return the files whose text has a PCA class or a `fit` method, without parsing them."""
    contents = exclude_handout_package(files.contents)
    return [name for name, data in contents.items() if RAW_CLASS_PATTERN.search(decode_text(data))]


def exclude_handout_package(contents: dict[str, bytes]) -> dict[str, bytes]:
    """Return `contents` without the copy of pcalab that students often submit with their work."""
    markers = [name for name in contents if name.endswith(PACKAGE_MARKER)]
    prefixes = tuple(name.removesuffix("student/lesson.py") for name in markers)
    return {name: data for name, data in contents.items() if not name.startswith(prefixes)}
