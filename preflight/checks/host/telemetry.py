"""Judges what the cards did during a run."""

from collections.abc import Iterator

from preflight.checks.host import pcie as links
from preflight.checks.host.gpu_health import FORCED_SLOWDOWNS, needs_recovery
from preflight.checks.host.naming import for_each_gpu
from preflight.checks.host.order import POWER_TOLERANCE_W, assign, differs
from preflight.checks.host.xids import check_new_xids
from preflight.core.config.order import Order, OrderLine
from preflight.core.facts.host import Errors, Gpu, Host
from preflight.core.facts.telemetry import GpuTelemetry, Telemetry
from preflight.core.findings import Finding, Status
from preflight.core.util.text import byte_size, counted, joined
from preflight.knowledge.catalogue import finding

_LASTING_S = 1.0
_SURELY_SEEN_S = 3  # the driver's figure for utilization lags by up to a second
_THERMAL_SHARE = 0.1  # of the load's time
_ERRORS = {  # the rule, the status of a new one, and what it is called
    "ecc_uncorrected": ("ecc-errors", Status.FAIL, "uncorrected ECC error"),
    "ecc_corrected": ("ecc-errors", Status.WARN, "corrected ECC error"),
    "pcie_uncorrected": ("pcie-errors", Status.FAIL, "uncorrected PCIe error"),
    "pcie_corrected": ("pcie-errors", Status.WARN, "corrected PCIe error"),
    "pcie_replays": ("pcie-errors", Status.WARN, "PCIe replay"),
}


def check_telemetry(host: Host, telemetry: Telemetry, order: Order | None, *, own_engine: bool) -> list[Finding]:
    """Without `own_engine`, the cards under test are those that were seen busy."""
    seen = {card.uuid: card for card in (*telemetry.cards, *telemetry.other_cards)}
    watched = {card.uuid for card in telemetry.cards}
    lines, whole = assign(host, order), telemetry.fault is None
    shows_work = any(card.peak_utilization for card in seen.values())

    def check(gpu: Gpu) -> Iterator[Finding]:
        card, line = seen[gpu.uuid], lines.get(gpu.uuid) or OrderLine(count=1)
        tested = gpu.uuid in watched and (own_engine or card.busy_samples > 0)
        found = [*_faults(gpu, card), *_power_limit(gpu, card, line.power_limit), *_slowdowns(card, tested=tested)]
        if card.samples and card.lost_at_s is None:
            if tested:
                found += links.check_loaded(gpu, card, line.link, virtual=host.system.virtual)
                found += _no_new_errors(card.new_errors)
            elif gpu.uuid in watched:
                found += links.check_idle(gpu, line.link)
            if tested and own_engine and whole:
                found.append(_release(card))
                found += _unused(card) if shows_work else ()
        return (its for its in found if _worth_saying(its, card, whole=whole))

    found = for_each_gpu([gpu for gpu in host.gpus if gpu.uuid in seen], check)
    if not whole:
        message = f"the cards were not watched for the whole run: {telemetry.fault}"
        found.append(finding("gpu-watch", Status.UNKNOWN, message, required=True))
    return [*found, *check_new_xids(host, telemetry.xids, whole=whole)]


def _worth_saying(found: Finding, card: GpuTelemetry, *, whole: bool) -> bool:
    """A pass speaks for the whole run. And a run that never came to its load says so itself."""
    if found.status is Status.PASS:
        return whole and card.lost_at_s is None
    return found.status is not Status.UNKNOWN or found.required or any(point.under_load for point in card.series)


def _faults(gpu: Gpu, card: GpuTelemetry) -> Iterator[Finding]:
    if card.lost_at_s is not None:
        yield finding("gpu-lost", Status.FAIL, f"the driver lost the card {card.lost_at_s:.0f} s into the run")
    if needs_recovery(card.recovery_action) and card.recovery_action != gpu.recovery_action:
        message = f"during the run the driver asked for a recovery action: {card.recovery_action}"
        yield finding("gpu-health", Status.FAIL, message)
    for name, (rule, status, noun) in _ERRORS.items():
        if count := getattr(card.new_errors, name):
            yield finding(rule, status, f"{counted(count, noun)} during the run")


def _unused(card: GpuTelemetry) -> Iterator[Finding]:
    """A tiny model keeps a card far from busy, but not at zero."""
    if card.peak_utilization == 0 and card.load_s >= _SURELY_SEEN_S:
        message = "the card did no work during the load, while others did, so it was not tested"
        fix = "if its engine ran, see that no flag in `args` or `runtime_args` chooses the cards"
        yield finding("gpus", Status.UNKNOWN, message, required=True, component="unused", fix=fix)


def _no_new_errors(errors: Errors) -> Iterator[Finding]:
    for rule in ("ecc-errors", "pcie-errors"):
        counts = {noun: getattr(errors, name) for name, (its, _, noun) in _ERRORS.items() if its == rule}
        read = [noun for noun, count in counts.items() if count is not None]
        if read and not any(counts.values()):
            yield finding(rule, Status.PASS, f"no {joined(read, 'or')} during the run")
        if unread := [f"{noun}s" for noun in counts if noun not in read]:
            yield finding(rule, Status.UNKNOWN, f"{joined(unread)} are not counted here", fix="")


def _power_limit(gpu: Gpu, card: GpuTelemetry, ordered_w: float | None) -> Iterator[Finding]:
    lowest, before = card.lowest_power_limit_w, gpu.power_limit_w
    if lowest and before and lowest < before - POWER_TOLERANCE_W:
        message = f"during the run the power limit fell from {before:g} W to {lowest:g} W"
        if ordered_w and lowest < ordered_w - POWER_TOLERANCE_W:
            yield differs("power_limit", message, f"{ordered_w:g} W", "look at the power supplies and the BMC's log")
        else:
            yield finding("power-limit", Status.WARN, message)


def _slowdowns(card: GpuTelemetry, *, tested: bool) -> Iterator[Finding]:
    if not tested or not card.samples:
        return
    if card.slowdown_s is None:
        yield finding(
            "gpu-slowdown", Status.UNKNOWN, "the driver does not say why the clocks are what they are", fix=""
        )
        return
    times, peak = dict[str, float](card.slowdown_s.items()), card.peak_temperature_c
    heat = "" if peak is None else f"; the card reached {peak:g} °C"
    forced = [(text, times[reason]) for reason, text in FORCED_SLOWDOWNS.items() if reason in times]
    if not forced and times.get("hardware", 0) >= _LASTING_S:  # a moment of it comes with any change of the clocks
        forced = [("hardware slowdown cut the clocks", times["hardware"])]
    for text, seconds in forced:
        yield finding("gpu-slowdown", Status.FAIL, f"{text} {_lasting(seconds)}{heat}")
    if "thermal" in times:
        long = times["thermal"] >= max(_LASTING_S, _THERMAL_SHARE * card.load_s)
        message = (
            f"thermal slowdown lowered the clocks {_lasting(times['thermal'])} in {card.load_s:.0f} s of load{heat}"
        )
        yield finding("gpu-slowdown", Status.FAIL if long else Status.WARN, message)
    elif not forced and card.busy_samples:
        capped = ", other than by the power limit, which is normal" if "power-cap" in times else ""
        yield finding("gpu-slowdown", Status.PASS, f"no slowdown under load{capped}")
    elif not forced:
        message = "the card was not seen busy, so its cooling and power supply were not tested"
        yield finding("gpu-slowdown", Status.UNKNOWN, message, fix="run a longer load, as with --soak 1m")


def _lasting(seconds: float) -> str:
    return f"for {seconds:.0f} s" if seconds >= 1 else "for a moment"


def _release(card: GpuTelemetry) -> Finding:
    if card.holds_memory is None:
        return finding("gpu-released", Status.UNKNOWN, "the driver gives neither the memory in use nor the processes")
    if not card.holds_memory:
        return finding("gpu-released", Status.PASS, "the engine has given back its memory")
    held = f"{byte_size(card.unreleased_bytes)} more" if card.unreleased_bytes else "more memory"
    by = f", by process {joined(list(map(str, card.new_process_ids)))}" if card.new_process_ids else ""
    return finding("gpu-released", Status.WARN, f"after the engine's stop, {held} is in use than before its start{by}")
