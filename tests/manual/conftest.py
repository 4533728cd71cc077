import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A scratch folder laid out as a reader's checkout is, with the installed commands on the PATH."""
    for name in ("models", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MPLBACKEND", "Agg")
    return tmp_path
