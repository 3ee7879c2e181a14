from preflight.core.facts.host import Errors, Gpu, Xid
from preflight.host.aggregator import MAX_POINTS, Aggregator, Reading, Sample

GPU = Gpu(index=0, uuid="GPU-a", name="Made-up GPU", arch="sm_120", errors=Errors(pcie_replays=10))
BUS = "0000:01:00.0"


def aggregate(*readings, known=(), under_load=True, **sample):
    aggregator = Aggregator([GPU], [], known, own_engine=True)
    for second, reading in enumerate(readings):
        cards = {GPU.uuid: Reading(**reading)}
        aggregator.add(Sample(clock_s=500 + second, under_load=under_load, gpus=cards, **({} if second else sample)))
    return aggregator.telemetry()


def test_a_long_soak_stays_short_and_keeps_its_peaks():
    (card,) = aggregate(*({"temperature_c": 93 if second == 1234 else 60} for second in range(3000))).cards
    assert MAX_POINTS / 3 < len(card.series) <= MAX_POINTS
    assert (card.samples, card.load_s, card.peak_temperature_c, card.series[-1].at_s > 2900) == (3000, 2999, 93, True)


def test_errors_count_from_the_inventory_and_across_a_reset():
    (card,) = aggregate(*({"errors": {"pcie_replays": count}} for count in (12, 0, 3))).cards
    assert card.new_errors == Errors(pcie_replays=5)


def test_a_slowdown_between_two_samples_shows_in_the_drivers_totals():
    readings = [{"slowdowns": (), "slowdown_totals_s": {"power-brake": each, "thermal": 900}} for each in (50, 50.25)]
    assert aggregate(*readings).cards[0].slowdown_s == {"power-brake": 0.25}


def test_the_software_reasons_count_only_under_load():
    hot = [{"slowdowns": ("thermal", "power-cap")}] * 3
    assert aggregate(*hot, under_load=False).cards[0].slowdown_s == {}
    assert aggregate(*hot).cards[0].slowdown_s == {"thermal": 2, "power-cap": 2}


def test_the_link_of_an_idle_moment_does_not_excuse_the_link_under_load():
    links = [(0, 5), (100, 2), (100, 3), (0, 5)]
    (card,) = aggregate(*({"utilization": busy, "link": {"generation": gen, "width": 16}} for busy, gen in links)).cards
    assert (str(card.link), card.busy_samples, card.peak_utilization) == ("Gen3 x16", 2, 100)


def test_only_xids_since_the_inventory_count_and_each_once():
    old = Xid(code=48, pci_bus_id=BUS)
    logged = (old, Xid(code=119, pci_bus_id=BUS, text="made up"))
    events = (Xid(code=119, pci_bus_id="00000000:01:00.0"),)
    assert aggregate({}, known=(old,), logged_xids=logged, event_xids=events).xids == logged[1:]
    assert (aggregate({}).xids, aggregate({}, sees_xids=True).xids) == (None, ())
