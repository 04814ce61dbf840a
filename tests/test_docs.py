"""The manual's commands run, and its reference is whole."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
import typer

from jobs.cli import app
from streamer import Workspace
from streamer.settings import Settings
from tests.support import ROOT, entities, ids


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def follow(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def script(*command):
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr

    return script


def test_the_readme(follow, tmp_path):
    commands = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    follow("bash", "-ec", "\n".join(line for line in commands if re.match("streamer (?!serve)", line)))
    assert (
        len((tmp_path / "mentions.jsonl").read_text().splitlines())
        == Workspace(tmp_path / "news").status()["mentions"]
        > 0
    )


def test_the_tutorial(follow, tmp_path):
    follow("bash", "-ec", "\n".join(blocks("docs/tutorial.md", "sh")))
    header, *rows = openpyxl.load_workbook(tmp_path / "hits.xlsx").active.values
    hits = [dict(zip(header, row, strict=True)) for row in rows]
    assert {Path(hit["doc_id"]).suffix for hit in hits} == {".pdf", ".eml", ".html", ""}
    assert {hit["risk"] for hit in hits if hit["title"] == "Tavmox Holdings"} == {"high"}
    assert all(name in (tmp_path / "graph.svg").read_text() for name in ("Zorvex Shipping", "Kasper Lindqvist"))
    assert set(ids(Workspace(tmp_path / "case"), "Valadares")) == {"W-04"}
    with (tmp_path / "mentions.csv").open() as file:
        ships = [(row["type"], row["entity_id"]) for row in csv.DictReader(file) if row["text"] == "Skarven"]
    assert ships == [("SHIP", ships[0][1])] * 2
    workspace = Workspace(tmp_path / "harbour")
    assert ids(workspace, "Skarven") == [entities(workspace)[ships[0][1]]["merged_into"]] * 2 == ["IMO-0000001"] * 2
    assert ids(workspace, "Bergen") == ["NOBGO"]
    assert ids(workspace, "Norway")[0].startswith("new:")


def test_the_python_page(follow, tmp_path):
    follow("python", "-c", blocks("docs/python.md", "python")[0])
    assert Workspace(tmp_path / "news").status()["forgotten"] == 1


def test_the_reference_names_every_command_and_setting_and_every_flag_of_ingest():
    commands = typer.main.get_command(app).commands
    flags = [option.opts[0] for option in commands["ingest"].params if option.opts[0].startswith("--")]
    page = (ROOT / "docs" / "reference.md").read_text()
    assert [name for name in (*commands, *flags, *Settings.model_fields) if not re.search(f"`{name}[` ]", page)] == []


def test_every_flag_that_the_manual_gives_a_command_is_one_of_its_own():
    def flags(command):
        below = (flags(own) for own in getattr(command, "commands", {}).values())
        return {flag for option in command.params for flag in option.opts}.union(["--help"], *below)

    commands = typer.main.get_command(app).commands
    manual = "\n".join(page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))
    uses = re.findall(rf"(?:`|streamer )({'|'.join(commands)}) ([^`#|\n]*)", manual.replace("\\\n", ""))
    given = {(name, flag) for name, rest in uses for flag in re.findall(r"--[a-z-]+", rest)}
    assert ("retag", "--all") in given
    assert [(name, flag) for name, flag in given if flag not in flags(commands[name])] == []


def test_links_between_pages_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                    page.name
                )
