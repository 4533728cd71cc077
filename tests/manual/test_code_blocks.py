"""Each page's `sh` and `python` blocks run in order; its Python blocks share their variables."""

import doctest
import pkgutil
import re
import subprocess
import sys
from importlib import import_module

import pytest

import bayes_tvs
from tests.conftest import ROOT

pytestmark = pytest.mark.manual

BLOCK = re.compile(r"^```(sh|python|toml)([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))] if BLOCK.search(page.read_text())
]
# The installation and the test command are what CI itself runs.
NOT_HERE = re.compile(r"pip install uv && |uv run --group test pytest.*|uv run (?=bayes-tvs|python)")


def as_python(language, attributes, code):
    if language == "sh":
        return f"__import__('subprocess').run(['bash', '-ec', {NOT_HERE.sub('', code)!r}], check=True)"
    if language == "python":
        return code
    if title := re.search(r'title="(.+?)"', attributes):
        return f"__import__('pathlib').Path({title[1]!r}).write_text({code!r})"
    return f"__import__('tomllib').loads({code!r})"


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_page_runs(page, workspace):
    script = "\n".join(as_python(*block) for block in BLOCK.findall(page.read_text()))
    done = subprocess.run([sys.executable, "-c", script], cwd=workspace, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_docstring_examples(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    names = [module.name for module in pkgutil.walk_packages(bayes_tvs.__path__, "bayes_tvs.")]
    outcomes = [doctest.testmod(import_module(name)) for name in names if name != "bayes_tvs.__main__"]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0
