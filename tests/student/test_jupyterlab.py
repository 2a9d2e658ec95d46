"""The lesson in a real JupyterLab, where cells are edited and run in any order."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from itertools import combinations

import pytest
from helpers import (
    BROWSER,
    PLAIN,
    SKELETON,
    SUBMISSIONS,
    K,
    edit_steps,
    needs_browser,
    slow,
    write_files,
)
from playwright.sync_api import expect, sync_playwright

from pcalab.grading.rubric import Rubric
from pcalab.release.generate import generate_notebook

pytestmark = [slow, needs_browser, pytest.mark.xdist_group("release")]
NOTEBOOK = generate_notebook(Rubric(), SKELETON)
SOURCES = ["".join(cell["source"]) for cell in json.loads(NOTEBOOK)["cells"]]
expect.set_options(timeout=60_000)


class NotebookPage:
    """A cell is identified by text in its original source."""

    def __init__(self, page):
        self.page = page

    def execute_command(self, name):
        self.page.evaluate("name => jupyterapp.commands.execute(name).then(() => {})", name)

    def run_cell(self, text, new_source=None):
        index = next(i for i, source in enumerate(SOURCES) if text in source)
        script = """([index, source]) => {
            const notebook = jupyterapp.shell.currentWidget.content;
            notebook.activeCellIndex = index;
            if (source) notebook.activeCell.model.sharedModel.setSource(source);
        }"""
        self.page.evaluate(script, [index, new_source])
        self.execute_command("notebook:run-cell")
        return self.page.locator(".jp-Notebook .jp-Cell.jp-mod-active .jp-OutputArea")


@pytest.fixture(scope="module")
def server(release, tmp_path_factory):
    directory, home = tmp_path_factory.mktemp("lab"), str(tmp_path_factory.mktemp("home"))
    shutil.unpack_archive(release / "student.zip", directory)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    options = f"""--no-browser --allow-root --ip=127.0.0.1 --port={port} --expose-app-in-browser
        --IdentityProvider.token=t --LabApp.news_url= --LabApp.extension_manager=readonly
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"""
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    variables = dict.fromkeys(
        ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"], home
    )
    with (
        open(f"{home}/log", "w") as log,
        subprocess.Popen(command, cwd=directory, env=os.environ | variables, stderr=log) as process,
        sync_playwright() as playwright,
    ):
        try:
            wait_for_port(port)
            yield directory, port, playwright.chromium.launch(executable_path=BROWSER)
        finally:
            process.terminate()


def wait_for_port(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)


@pytest.fixture
def lab(server, request):
    directory, port, browser = server
    name = f"{abs(hash(request.node.name))}"
    write_files(directory, {f"{name}.ipynb": NOTEBOOK})
    page = browser.new_page(viewport={"width": 1000, "height": 3000})
    page.goto(f"http://127.0.0.1:{port}/lab/workspaces/{name}/tree/{name}.ipynb?token=t")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'",
        timeout=90_000,
    )
    notebook_page = NotebookPage(page)
    notebook_page.run_cell("lesson.Grader()")
    yield notebook_page
    page.close()


def test_a_check_before_the_class_asks_for_its_cell(lab):
    expect(lab.run_cell('grader.check("fit")')).to_contain_text("Run the cell that holds your")


def test_the_lessons_cells_use_the_current_class(lab):
    lab.run_cell("class MyPCA")
    for text in ("iris = load", "images = load"):
        expect(lab.run_cell(text)).to_contain_text("This cell needs your MyPCA")
    for sign in ("", "-"):  # the cells above last ran before the checks passed
        select = f"self.components = {sign}(Vt * np.sign(Vt[:, :1] + 1e-99))[:{K}]"
        lab.run_cell("class MyPCA", edit_steps(select=select))
        expect(lab.run_cell("standardized = ")).to_contain_text(
            re.compile(rf"measured: +\[ ?{sign}0.36")
        )
    expect(lab.run_cell("which = 3").locator("img")).to_be_visible()


def test_an_unclosed_bracket_in_an_optional_method_is_diagnosed(lab):
    lab.run_cell("class MyPCA", (SUBMISSIONS / "python/unclosed_in_optional_method.py").read_text())
    expect(lab.run_cell('grader.check("fit")')).to_contain_text("22          return (scores")


def test_the_picture_of_a_scalar_mean_has_no_overlapping_labels(lab):
    lab.run_cell("class MyPCA", edit_steps(mean="self.mean = X.mean()"))
    output = lab.run_cell("lesson.your_axes()")
    expect(output).to_contain_text("a single number, not a point")
    boxes = [label.bounding_box() for label in output.locator("svg text").all()]
    assert len(boxes) == 6
    for a, b in combinations(boxes, 2):
        assert (
            abs(a["x"] - b["x"]) > max(a["width"], b["width"]) or abs(a["y"] - b["y"]) > a["height"]
        )


def test_hand_in_checks_the_renamed_notebook(lab):
    lab.run_cell("class MyPCA", PLAIN)
    lab.execute_command("docmanager:save")
    lab.page.evaluate("jupyterapp.shell.currentWidget.context.rename('mine.ipynb')")
    expect(lab.run_cell("lesson.hand_in()")).to_contain_text("mine.ipynb holds your class")
