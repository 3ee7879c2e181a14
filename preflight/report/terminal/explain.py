"""A rule's page, for `preflight explain`."""

from rich.console import Console

from preflight.knowledge.catalogue import Rule
from preflight.report.terminal.console import plain


def print_rule(console: Console, name: str, rule: Rule) -> None:
    console.print(plain(name, "bold underline"))
    console.print(plain(rule.meaning), soft_wrap=False)
    if rule.causes:
        console.print("\nUsual causes", style="bold")
        for cause in rule.causes:
            console.print(plain(f"- {cause}"), soft_wrap=False)
    console.print("\nFix", style="bold")
    console.print(plain(rule.fix), soft_wrap=False)
