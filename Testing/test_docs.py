"""The manual says what the product does."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from MamaMiaLib.cli import app

from support.cohorts import judge, sit_at

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
#: A page's blocks in one language follow on each other.
EXAMPLES = [
    pytest.param(language, code, id=f"{path.stem}-{language}")
    for path, text in PAGES.items()
    for language in ("sh", "python")
    if path.parent != ROOT
    if (code := "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)))
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_the_examples_run(language, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if language == "python":
        exec(code, {})
    for line in code.splitlines() if language == "sh" else ():
        if line.startswith("mamamia labels export work"):  # The reader has been to Slicer.
            for name in ("PHANTOM_000", "PHANTOM_001"):
                judge(sit_at(tmp_path / "work", name))
        done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert list(tmp_path.rglob("report.html"))


def test_every_command_in_the_docs_has_the_options_that_it_is_given():
    lines = [line for text in PAGES.values() for line in re.findall(r"^ *mamamia (.*)", text, re.M)]
    assert len(lines) > 30
    for line in lines:
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for parameter in command.params for name in parameter.opts}
        assert {word.partition("=")[0] for word in words if word[0] == "-"} <= known, line


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), f"{path.name}: {file}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.M)
            anchors = [re.sub(r"[^\w -]", "", line).replace(" ", "-").lower() for line in headings]
            assert anchor in ("", *anchors), f"{path.name}: {file}#{anchor}"
