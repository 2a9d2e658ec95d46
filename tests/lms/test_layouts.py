"""Each LMS's download is sorted into the right students, and no file vanishes."""

import os

import pytest
from helpers import PLAIN, create_archive, create_notebook, on_linux, write_files

from pcalab.errors import UsageError
from pcalab.lms.dates import parse_timestamp
from pcalab.lms.submission_index import open_submission_index

UUID = "0a1b2c3d-0000-4000-8000-0123456789ab"
METADATA = (
    """---
submission_7:
  :submitters:
  - {:name: José Núñez, :sid: 00123, :email: jose@example.edu}
  - {:name: Bo Li, :sid: , :email: bo@example.edu}
  :created_at: 2023-11-05 10:00:00.123456000 Z
""".replace("{:name", '{":name"')
    .replace(", :sid", ', ":sid"')
    .replace(", :email", ', ":email"')
)
# The files, each with the id that it belongs to and its name there, or else what becomes of it.
LAYOUTS = {
    "Canvas": (
        {
            "núñezjosé_1001_900001_my_pca.py": "1001 my_pca.py",
            "núñezjosé_1001_900002_helpers-1.py": "1001 helpers.py",
            "o_neil_2_LATE_1002_900003_hw_1_2_final.ipynb": "1002 hw_1_2_final.ipynb",
            "libo_1003_900004_part-1.py": "1003 part-1.py",
            "libo_1003_900014_part-2.py": "1003 part-2.py",
            "नमूनाछात्र_1007_900015_a.py": "1007 a.py",
            "studenttest_1008_900016_a.py": "skipped",
            f"libo_1003_900005_my_pca-{UUID}.py": "1003 my_pca.py",
            "libo_1004_900006_20270101_123456_pca.py": "1004 20270101_123456_pca.py",
            "student_42_1005_900007_a.py": "1005 a.py",
            "kim_1006_text.html": "1006 text.html",
            "LATE_anon_x7Qz_900008_a.py": "x7Qz a.py",
            "notes.py": "unassigned",
            ".DS_Store": "skipped",
        },
        {("1002", "o_neil_2", True), ("1003", "libo", False), ("1004", "libo", False)},
    ),
    "Moodle": (
        {
            "José Núñez_11_assignsubmission_file/my_pca.py": "11 my_pca.py",
            "José Núñez_11_assignsubmission_onlinetext/onlinetext.html": "11 onlinetext.html",
            "Bo Li_12_assignsubmission_file_/hw/a.py": "12 hw/a.py",
            "Bo Li_13_assignsubmission_file_a_2.py": "13 a_2.py",
            "O_Neil 2_14_assignsubmission_file/a.zip": "14 a.zip",
            "Default group_assignsubmission_file/a.py": "Default group a.py",
            "grades.xlsx": "unassigned",
        },
        {("11", "José Núñez", False), ("14", "O_Neil 2", False)},
    ),
    "Blackboard": (
        {
            "HW_3 PCA_j_nunez2_attempt_2027-01-01-09-00-00.txt": "skipped",
            "HW_3 PCA_j_nunez2_attempt_2027-01-01-09-00-00_old.py": "skipped",
            "HW_3 PCA_j_nunez2_attempt_2027-01-02-08-00-00_my_pca.py": "j_nunez2 my_pca.py",
            "HW_3 PCA_j_li_attempt_2027-01-01-10-00-00_a.py": "j_li a.py",
            "HW_3 PCA_j_li_attempt_2027-01-03-10-00-00_report.pdf": "skipped",
        },
        {("j_nunez2", "José Núñez", False), ("j_li", "j_li", False)},
    ),
    "Brightspace": (
        {
            "21-500 - José Núñez - Mar 5, 2027 1245 PM/a.py": "skipped",
            "21-500 - José Núñez - Mar 5, 2027 105 PM/b.py": "21 b.py",
            "22-500 - Bo Li-Smith 2 - Apr 1, 2027 1201 AM/a.py": "22 a.py",
            "22-500 - Bo Li-Smith 2 - Mar 30, 2027 1145 PM/a.py": "skipped",
            "23-500 - José Núñez - Mar 5, 2027 945 AM - my_pca.py": "23 my_pca.py",
            "index.html": "skipped",
        },
        {("21", "José Núñez", False), ("22", "Bo Li-Smith 2", False)},
    ),
    "Gradescope": (
        {
            "export/submission_metadata.yml": "skipped",
            "export/submission_7/a.py": "00123 a.py, bo@example.edu a.py",
            "export/submission_8/b.py": "submission_8 b.py",
        },
        {("00123", "José Núñez", False)},
    ),
    "files and folders": (
        {
            "class/hw_2027_01_josé.py": "hw_2027_01_josé hw_2027_01_josé.py",
            "class/hw_2027_01_bo.IPYNB": "hw_2027_01_bo hw_2027_01_bo.IPYNB",
            "class/o_neil.2/pca/a.py": "o_neil.2 pca/a.py",
            "class/marks.xlsx": "unassigned",
            "__MACOSX/class/._a.py": "skipped",
        },
        {("o_neil.2", "o_neil.2", False)},
    ),
}


def create_content(name):
    if name.endswith(".txt"):
        return "Name: José Núñez (j_nunez2)\r\nAssignment: HW_3 PCA\r\n"
    return METADATA if name.endswith(".yml") else name


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["ana/hw.py"], ["ana"]),
        (["ana/my_pca.py", "ana/helpers.py"], ["ana"]),
        (["ana/my_pca.py", "ana/pca.ipynb"], ["ana"]),
        (["lab/Ann - pca.ipynb", "lab/pca.ipynb"], ["Ann - pca", "pca"]),
        (["download/ana_101_2002_hw.py"], ["101"]),
        (["ana_2027_01_hw.py", "bo_2027_01_hw.py"], ["ana_2027_01_hw", "bo_2027_01_hw"]),
    ],
)
def test_a_very_small_class_is_recognized(names, ids, tmp_path):
    files = {name: "" if "helpers" in name else PLAIN for name in names}
    with open_submission_index([write_files(tmp_path, files)], tmp_path / "out") as index:
        assert [student.id for student in index.students] == ids


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_file_is_accounted_for(layout, as_zip, tmp_path):
    outcomes, some_students = LAYOUTS[layout]
    files = {name: create_content(name) for name in outcomes}
    write_files(tmp_path, {"in.zip": create_archive(files)} if as_zip else files)
    with open_submission_index(
        [tmp_path / "in.zip" if as_zip else tmp_path], tmp_path.parent / "out"
    ) as index:
        found = {}
        for student in sorted(index.students, key=lambda student: student.id):
            for entry in student.entries:
                found.setdefault(entry.read().decode(), []).append(f"{student.id} {entry.name}")
    assert index.layout_names == layout
    assert some_students <= {(s.id, s.name, s.is_late) for s in index.students}
    unused = {"skipped": list(index.skipped_files), "unassigned": index.unassigned_files}
    assert {name: ", ".join(owners) for name, owners in found.items()} == {
        name: outcome for name, outcome in outcomes.items() if outcome not in unused
    }
    for outcome, names in unused.items():
        assert len(names) == list(outcomes.values()).count(outcome)


def index_students(source):
    with open_submission_index([source], source.parent / "out") as index:
        return {student.id: student for student in index.students}


@pytest.mark.parametrize(
    "date",
    [
        "Sep 13, 2025 310 PM",
        "13 September 2025 310 PM",
        "13 September, 2025 310 PM",
        "13 sept. 2025 1510",
        "13 de septiembre de 2025 310 p. m.",
        "13 Eylül 2025 1510",
        "13 września 2025 1510",
        "2025-09-13 15h10",
        "13.09.2025 1510",
        "2025年9月13日 下午 310",
    ],
)
def test_brightspace_dates_are_parsed_in_any_locale(date, tmp_path):
    assert parse_timestamp(date) == (2025, 9, 13, 15, 10, 0)
    names = [f"21-500 - Bo Li- {date} - new.py", "21-500 - Bo Li - Sep 2, 2025 1159 PM - old.py"]
    [student] = index_students(write_files(tmp_path / "in", dict.fromkeys(names, ""))).values()
    assert (student.name, [entry.name for entry in student.entries]) == ("Bo Li", ["new.py"])


def test_blackboard_is_recognized_in_dutch(tmp_path):
    stem = "PCA_j_li_poging_2027-01-01-10-00-00"
    files = {f"{stem}.txt": "Naam: Jo Li (j_li)\nOpdracht: PCA\n", f"{stem}_a.py": ""}
    assert index_students(write_files(tmp_path / "in", files))["j_li"].name == "Jo Li"


def test_a_zip_without_the_utf_8_flag_keeps_its_names(tmp_path):
    data = create_archive({"samplejosXX_1102_900002_a.py": ""}).replace(b"XX", "é".encode())
    assert (
        index_students(write_files(tmp_path, {"in.zip": data}) / "in.zip")["1102"].name
        == "samplejosé"
    )


@pytest.mark.parametrize("as_zip", [False, True])
def test_empty_directories_are_students_and_old_results_are_not(as_zip, tmp_path):
    files = {
        "ana/a.py": PLAIN,
        "cy/.DS_Store": "",
        "old/.pcalab-files.json": "{}",
        "old/grades.csv": "",
    }
    (write_files(tmp_path / "in", files) / "bo").mkdir()
    write_files(tmp_path, {"in.zip": create_archive(files | {"bo/": "", "ana/": ""})})
    assert list(index_students(tmp_path / ("in.zip" if as_zip else "in"))) == ["ana", "bo", "cy"]


@on_linux
def test_names_that_are_not_utf_8_stay_apart(tmp_path):
    names = [os.fsdecode(name) for name in (b"jos\xe9.py", b"jos\xe8.py")]
    assert len(index_students(write_files(tmp_path / "in", dict.fromkeys(names, "")))) == 2


UPLOAD_NAME_FORMATS = {
    "Brightspace": "21-500 - Bo Li - Jan {day}, 2027 915 AM/{file}",
    "Blackboard": "PCA_bl_attempt_2027-01-0{day}-09-15-00_{file}",
}


@pytest.mark.parametrize("name_format", UPLOAD_NAME_FORMATS.values(), ids=UPLOAD_NAME_FORMATS)
def test_the_latest_upload_with_a_class_counts_with_the_latest_helpers(name_format, tmp_path):
    uploads = {
        (1, "old.py"): PLAIN,
        (2, "pca.ipynb"): create_notebook(PLAIN),
        (2, "helper.py"): "old",
        (3, "helper.py"): "new",
        (4, "pca.ipynb"): create_notebook("from my_pca import MyPCA"),
    }
    files = {name_format.format(day=day, file=file): code for (day, file), code in uploads.items()}
    [student] = index_students(write_files(tmp_path / "in", files)).values()
    contents = {entry.name: entry.read().decode() for entry in student.entries}
    assert contents == {"helper.py": "new", "pca.ipynb": uploads[2, "pca.ipynb"]}


@pytest.mark.parametrize(
    "name_format",
    [
        "s{n}_110{n}_90000{n}_my_pca.py",
        "S {n}_110{n}_assignsubmission_file/my_pca.py",
        "PCA_110{n}_attempt_2027-01-02-09-15-00_my_pca.py",
        "110{n}-500 - S {n} - Jan 2, 2027 915 AM/my_pca.py",
    ],
)
def test_sections_that_hold_an_lms_download_are_merged(name_format, tmp_path):
    files = {f"Section {n % 2}/{name_format.format(n=n)}": PLAIN for n in range(5)}
    students = index_students(write_files(tmp_path / "in", files))
    assert sorted(students) == [f"110{n}" for n in range(5)]


@pytest.mark.parametrize(
    "files",
    [
        {f"Section {n % 2}/student{n}.py": PLAIN for n in range(5)},
        {f"Section {n % 2}/student{n}/my_pca.py": PLAIN for n in range(5)},
        {f"{s}.zip": create_archive({f"{s}{n}_pca.py": PLAIN for n in range(3)}) for s in "AB"},
    ],
)
def test_sections_of_plain_files_are_refused_as_ambiguous(files, tmp_path):
    with pytest.raises(UsageError, match="may be a section and not a student"):
        index_students(write_files(tmp_path / "in", files))


def test_students_with_several_attempts_are_not_taken_for_sections(tmp_path):
    files = {f"{name}/{file}.py": PLAIN for name in "abc" for file in ("draft", "final", "my_pca")}
    files |= {f"d/attempt{n}.py": PLAIN for n in range(9)}
    assert list(index_students(write_files(tmp_path / "in", files))) == list("abcd")
