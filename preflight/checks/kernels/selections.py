"""The kernel of each component, as a report lists it."""

from collections.abc import Iterator

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.case import Case
from preflight.core.kernels import Basis, Selection, module_names
from preflight.core.log import Choice
from preflight.core.matrix import WEIGHT_LAYERS
from preflight.knowledge.kernels import UNKNOWN, squash


def selections_of(case: Case, uses: Assigned) -> list[Selection]:
    """In the order of the log, then what was inferred."""
    found = [
        _logged(case, choice)
        for choice in case.log.choices
        if not (choice.component in WEIGHT_LAYERS and (case.is_echo(choice) or case.is_wrapper(choice)))
    ]
    found += [
        _selection(case, use.layer, use.name, "inferred", use.kernel)
        for use in uses
        if use.basis == "inferred" and use.layer and use.name
    ]
    named = {selection.component for selection in found}
    return list(dict.fromkeys([*found, *(each for each in _configured(case) if each.component not in named)]))


def unknown_selections(case: Case, uses: Assigned) -> list[Selection]:
    """The quantized parts of which nothing is known."""
    covered = {demand for demands in uses.values() for demand in demands}
    layers = (demand.layer for demand in case.demands if demand.role == "main" and demand not in covered)
    return [_selection(case, layer, UNKNOWN, "unknown") for layer in dict.fromkeys(layers) if layer]


def _logged(case: Case, choice: Choice) -> Selection:
    basis = _echo_basis(case) if case.is_echo(choice) else "observed"
    kernel = case.catalogue.kernel(choice.component, choice.name, module_names(choice.modules))
    return _selection(case, choice.component, choice.name, basis, kernel)


def _configured(case: Case) -> Iterator[Selection]:
    """The experts' backend in the echo of an engine that logs no choice. A dense model's echo has one too."""
    dense = case.checkpoint is not None and bool(case.checkpoint.parts) and not case.checkpoint.moe
    keys = (key for setting in case.habits.settings if setting.component == "moe" for key in setting.keys)
    for name in (case.log.settings[key] for key in keys if key in case.log.settings):
        if case.habits.silent and not dense and squash(name) != "auto":
            yield _selection(case, "moe", name, _echo_basis(case))


def _echo_basis(case: Case) -> Basis:
    return "unknown" if case.habits.whole_start and not case.log.ready else "inferred"


def _selection(case: Case, component: str, name: str, basis: Basis, kernel: str | None = None) -> Selection:
    return Selection(
        component=component, name=name, kernel=kernel or case.catalogue.kernel(component, name), basis=basis
    )
