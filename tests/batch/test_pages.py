"""The report and the students' pages, in a browser."""

import csv
import io

from helpers import (
    BROWSER,
    CONFIG,
    PLAIN,
    SAMPLES,
    create_archive,
    edit_steps,
    needs_browser,
    run_grade,
    slow,
    write_files,
)
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from pcalab.batch.student_results import StudentResult, format_grades_csv, get_page_path
from pcalab.grading.pipeline import create_grader_error_result
from pcalab.lms.students import Student

MARKUP = "<img src=x onerror=alert(1)>"


@given(st.lists(st.text('=+-@ \t\r\n,"aAé/.\\1', max_size=4), min_size=1, max_size=5, unique=True))
def test_names_stay_text_and_a_page_belongs_to_one_student(names):
    students, result = (
        [Student(n, n, False, [], "") for n in names],
        create_grader_error_result("", CONFIG),
    )
    text = format_grades_csv([StudentResult(student, result, student.name) for student in students])
    cells = [row[1] for row in csv.reader(io.StringIO(text, newline=""))][1:]
    assert [cell.removeprefix("'") for cell in cells] == names
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    pages = [get_page_path(student).lower().removeprefix("feedback/") for student in students]
    assert len(set(pages)) == len(names)
    assert not any(set(page) & set("/\\") or page.startswith(".") for page in pages)


@slow
@needs_browser
def test_the_pages_work_in_a_browser(tmp_path):
    samples = sorted(path for path in SAMPLES.iterdir() if path.is_file())
    files = {
        f"s{n}_{100000 + n}_{900000 + n}_{p.name}": p.read_bytes() for n, p in enumerate(samples)
    }
    files["zoe_100099_900099_a.py"] = edit_steps(returns=f"raise ValueError('</pre>{MARKUP}')")
    absent = ["Sørensen", "Wałęsa", "Đặng", "Yılmaz", "O’Brien"]  # noqa: RUF001
    export = (
        f'Student,ID,PCA (1)\nPoints Possible,,20\n"Núñez {MARKUP}, Zoë",100099,\nÁlvarez,100011,\n'
    )
    export += "".join(f"{name},{number},\n" for number, name in enumerate(absent, 1))
    write_files(tmp_path, {"in.zip": create_archive(files), "book.csv": export, "a.py": PLAIN})
    run_grade(tmp_path / "in.zip", "--out", tmp_path / "out", "--gradebook", tmp_path / "book.csv")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(
            viewport={"width": 375, "height": 700}
        )
        problems = []
        for event in ("console", "pageerror", "dialog", "requestfailed"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto((tmp_path / "out" / "report.html").as_uri())
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        assert page.evaluate("document.activeElement.id") == "students"
        page.goto((tmp_path / "out" / "report.html").as_uri())
        assert page.locator("h2").first.inner_text() == "To review (2)"
        assert "5 absent" in page.inner_text("body")
        rows = page.locator("#students tbody tr:visible")
        assert (rows.count(), rows.first.locator("td").first.inner_text()) == (18, "Álvarez")
        assert page.locator("#search").bounding_box()["y"] < 300
        for descending in (False, True):
            page.get_by_role("button", name="Score").click()
            scores = [float(s or -1) for s in rows.locator("td:nth-child(4)").all_inner_texts()]
            assert scores == sorted(scores, reverse=descending)
        typed = [
            "sorensen",
            "walesa",
            "dang",
            "yilmaz",
            "o'brien",
            "Sørensen",
            "nunez, zoe",
            "Zoë Núñez",
        ]
        for words, count in ({"batch-mean": 2, "nobody": 0} | dict.fromkeys(typed, 1)).items():
            page.fill("#search", words)
            assert (rows.count(), page.is_visible("#no-match")) == (count, count == 0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        rows.get_by_role("link").click()
        assert page.inner_text("h1") == f"Núñez {MARKUP}, Zoë"
        assert f"</pre>{MARKUP}" in page.inner_text(".card")
        assert page.inner_text("h2") == "18 of 20"
        assert "raise ValueError" in page.locator("mark").last.inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.go_back()
        page.wait_for_timeout(200)
        assert rows.count() == (1 if page.input_value("#search") else 18)

        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator("details:not([open])").count() == 0
        page.goto((tmp_path / "out" / "lecture.html").as_uri())
        assert "X.mean(axis=1)" in page.inner_text("#mean-axis") and "Zoë" not in page.content()
        assert "1 of 13 made this mistake" in page.inner_text("#mean-axis")
        page.set_viewport_size({"width": 1280, "height": 720})
        for slide in (1, 2, 3):
            page.keyboard.press("PageDown")
            page.wait_for_function(f"scrollY === {720 * slide}", timeout=5000)
        assert problems == []
