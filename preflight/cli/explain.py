"""`preflight explain`."""

from typing import Annotated

import typer

from preflight.cli.options import JsonOption
from preflight.core.errors import InputError, suggest


def explain(
    rule: Annotated[str | None, typer.Argument(metavar="[RULE]", help="Without one, the rules are listed.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Give a rule's meaning, causes and fix."""
    from preflight.core.report import Report
    from preflight.knowledge.catalogue import rules
    from preflight.report.store.serialize import to_json
    from preflight.report.terminal.console import make_console, print_table
    from preflight.report.terminal.explain import print_rule

    chosen = dict(sorted(rules().items()))
    if rule is not None:
        name = rule.lower().replace("_", "-").rstrip("]:").rpartition("[")[2]  # also as pasted: fail[no-gpu]:
        if name not in chosen:
            raise InputError(f"no rule '{rule}'; {suggest(name, chosen)}")
        chosen = {name: chosen[name]}
    if as_json:
        pages = [{"rule": name, **page.model_dump(mode="json")} for name, page in chosen.items()]
        print(to_json(Report().as_json() | {"facts": {"rules": pages}}), end="")
    elif rule is None:
        print_table(make_console(), ["rule", "meaning"], [(name, page.meaning) for name, page in chosen.items()])
    else:
        print_rule(make_console(), name, chosen[name])
