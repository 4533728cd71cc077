"""A first, commented spec for a data file."""

import json
import os
import textwrap
from pathlib import Path
from typing import Any

from bayes_tvs.catalogue import ANALYSES, Analysis
from bayes_tvs.results.errors import InputError
from bayes_tvs.results.result import Job
from bayes_tvs.results.text import listing

# In the order they are tried: each later one accepts tables that would suit an earlier one better.
_GUESSES = ("pool", "summary", "cuts", "latent", "calibrate")


def recognise(file: Path, kind: str | None = None) -> tuple[Analysis, Job]:
    """The first analysis that can read this file with its default options."""
    if kind is not None and kind not in _GUESSES:
        raise InputError(f"'{kind}' needs more than a file.", f"Choose from {listing(_GUESSES)}, or write a spec.")
    refusals: dict[str, InputError] = {}
    for analysis in (ANALYSES[name] for name in ([kind] if kind else _GUESSES)):
        try:
            return analysis, analysis.part("prepare")(file, analysis.part("options")())
        except InputError as error:
            refusals[analysis.name] = error
    first = next(iter(refusals.values()))
    if len({str(error) for error in refusals.values()}) == 1:
        raise first
    reasons = "".join(f"\n  {name}: {error}" for name, error in refusals.items())
    raise InputError(f"No analysis can read this file as it stands.{reasons}", file=file)


def write_starter(file: Path, target: Path, kind: str | None = None) -> Analysis:
    """Write a spec for ``file`` with every option described and commented out. Nothing is overwritten."""
    if os.path.lexists(target):
        raise InputError("This file exists already.", "Choose another name with --out.", file=target)
    analysis, _ = recognise(file, kind)
    relative = Path(os.path.relpath(file.resolve(), target.resolve().parent)).as_posix()
    lines = [
        "# Run this with `bayes-tvs run`. Paths are relative to this file.",
        f"title = {_toml(file.stem)}",
        "",
        "[[analysis]]",
        f"# {analysis.help}",
        f"name = {_toml(analysis.name)}",
        f"kind = {_toml(analysis.name)}",
        f"input = {_toml(relative)}",
    ]
    for fields in analysis.option_groups().values():
        for name, field in fields.items():
            default = "..." if field.default is None else _toml(field.default)
            comment = textwrap.wrap(field.description or "", 100, initial_indent="# ", subsequent_indent="# ")
            lines += ["", *comment, f"# {name} = {default}"]
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.write_text("\n".join(lines) + "\n", encoding="utf-8")
    except OSError:
        target.unlink(missing_ok=True)
        raise
    return analysis


def _toml(value: Any) -> str:
    """JSON's strings, numbers, truth values and lists are also TOML's."""
    return json.dumps(value, ensure_ascii=False, default=str)
