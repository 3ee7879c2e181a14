"""`preflight report`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from preflight.cli.options import JsonOption
from preflight.core.errors import InputError
from preflight.core.util.paths import expanded

Form = Literal["page", "markdown", "bundle"]
_SUFFIXES: dict[Form, tuple[str, ...]] = {
    "page": (".html", ".htm"),
    "markdown": (".md", ".markdown", ".txt"),
    "bundle": (".tar.gz", ".tgz", ".zip"),
}


def report(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="A run's folder, a folder above it, or a JSON report.")
    ],
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Where to write; by default handover.html.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a ticket.")] = False,
    bundle: Annotated[
        bool, typer.Option("--bundle", help="Pack the runs for a bug report, without serials, names or addresses.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Join saved runs into one handover. The exit code is their joint verdict."""
    from preflight.cli.output import EXIT_CODES, finish
    from preflight.commands.report import gather
    from preflight.report.handover.html import to_html
    from preflight.report.handover.markdown import to_markdown
    from preflight.report.handover.multi_run import handover
    from preflight.report.store.bundle import ROOT, write_bundle
    from preflight.report.store.out_file import free_name, write_out_file
    from preflight.report.terminal.report import print_handover

    form = _form(out, markdown=markdown, bundle=bundle, as_json=as_json)
    joined, sources = gather(runs)
    if form == "markdown" and out is None:
        sys.stdout.buffer.write(to_markdown(handover(joined)).encode())
        raise typer.Exit(EXIT_CODES[joined.verdict])
    path = expanded(out) if out else free_name(ROOT if bundle else "handover", _SUFFIXES[form][0])
    if bundle:
        write_out_file(path, partial(write_bundle, sources=sources, as_zip=path.suffix.lower() == ".zip"))
    elif out or not as_json:
        text = (to_html if form == "page" else to_markdown)(handover(joined))
        write_out_file(path, lambda draft: draft.write_text(text, encoding="utf-8"))
    if bundle:
        print("Look through the bundle before you send it: prompts, replies and waivers stay.", file=sys.stderr)
    finish(joined, partial(print_handover, written=path), as_json=as_json)


def _form(out: Path | None, *, markdown: bool, bundle: bool, as_json: bool) -> Form:
    if markdown and bundle:
        raise InputError("choose --markdown or --bundle")
    if markdown and as_json and out is None:
        raise InputError("--markdown and --json would both be printed; give the Markdown a file with --out")
    forms: tuple[Form, ...] = ("bundle",) if bundle else ("markdown",) if markdown else ("page", "markdown")
    for form in forms:
        if out is None or out.name.lower().endswith(_SUFFIXES[form]):
            return form
    hints = {".pdf": "; for a PDF, print the page from a browser", ".json": "; JSON is printed by --json"}
    endings = ", ".join(suffix for form in forms for suffix in _SUFFIXES[form])
    raise InputError(
        f"--out: give a file whose name ends in one of {endings}{hints.get(out.suffix if out else '', '')}"
    )
