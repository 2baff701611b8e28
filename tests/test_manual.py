"""Run the examples in the README and the manual.

A page's ``pycon`` blocks are one doctest, and its ``console`` blocks are shell commands with their
output. They run in order, in an empty folder.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(pycon|console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


def run_commands(block):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, expected in COMMAND.findall(block):
        output = subprocess.check_output(
            command, shell=True, text=True, env={**os.environ, "PATH": path}
        )
        assert doctest.OutputChecker().check_output(expected, output, FLAGS), output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for data in (ROOT / "docs" / "data").glob("*"):
        shutil.copy(data, tmp_path)
    text = page.read_text(encoding="utf-8")
    names = {"__name__": "__main__"}
    for match in BLOCK.finditer(text):
        language, block = match.groups()
        if language == "console":
            run_commands(block)
        elif language == "python":
            exec(block, names)
        else:
            line = text.count("\n", 0, match.start()) + 1
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), line)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
            names = test.globs

    if request.config.getoption("--save-figures"):
        for figure in tmp_path.glob("*.png"):
            if f"figures/{figure.name}" in text:
                shutil.copy(figure, ROOT / "docs" / "figures")
