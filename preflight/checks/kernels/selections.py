"""The kernel of each component, as a report lists it."""

from collections.abc import Iterator

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.case import LoggedStart
from preflight.core.facts.kernels import Basis, Selection, module_names
from preflight.core.facts.log import Choice
from preflight.core.facts.matrix import WEIGHT_LAYERS
from preflight.knowledge.kernels import UNKNOWN, squash


def selections_of(case: LoggedStart, uses: Assigned) -> list[Selection]:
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


def unknown_selections(case: LoggedStart, uses: Assigned) -> list[Selection]:
    """The quantized parts of which nothing is known."""
    covered = {requirement for requirements in uses.values() for requirement in requirements}
    layers = (
        requirement.layer
        for requirement in case.requirements
        if requirement.role == "main" and requirement not in covered
    )
    return [_selection(case, layer, UNKNOWN, "unknown") for layer in dict.fromkeys(layers) if layer]


def _logged(case: LoggedStart, choice: Choice) -> Selection:
    basis = _echo_basis(case) if case.is_echo(choice) else "observed"
    kernel = case.catalogue.kernel(choice.component, choice.name, module_names(choice.modules))
    return _selection(case, choice.component, choice.name, basis, kernel)


def _configured(case: LoggedStart) -> Iterator[Selection]:
    """The experts' backend in the echo of an engine that logs no choice. A dense model's echo has one too."""
    dense = case.checkpoint is not None and bool(case.checkpoint.parts) and not case.checkpoint.moe
    keys = (key for setting in case.engine_traits.settings if setting.component == "moe" for key in setting.keys)
    for name in (case.log.settings[key] for key in keys if key in case.log.settings):
        if case.engine_traits.silent and not dense and squash(name) != "auto":
            yield _selection(case, "moe", name, _echo_basis(case))


def _echo_basis(case: LoggedStart) -> Basis:
    return "unknown" if case.engine_traits.whole_start and not case.log.ready else "inferred"


def _selection(case: LoggedStart, component: str, name: str, basis: Basis, kernel: str | None = None) -> Selection:
    return Selection(
        component=component, name=name, kernel=kernel or case.catalogue.kernel(component, name), basis=basis
    )
