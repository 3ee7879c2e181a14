"""What the search concludes, and after how many starts, for steady faults and for ones that come and go."""

import random
from itertools import combinations, count, cycle

import pytest

from tests.support.faulty_engine import recipe_with
from tests.support.simulated_diagnosis import CRASHED, GARBLED, at_random, dozen_job, failed_start, investigate, job_of


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return dozen_job(tmp_path_factory.mktemp("job"))[0]


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    return [change.text for change in dozen_job(tmp_path_factory.mktemp("texts"))[1]]


@pytest.mark.parametrize("name", ["vllm", "sglang"])
@pytest.mark.parametrize(("confirm", "outcome", "most"), [(False, "likely", 6), (True, "cured", 13)])
def test_each_of_a_dozen_settings_is_found(tmp_path, name, confirm, outcome, most):
    job, changes = dozen_job(tmp_path, name)
    for setting in (*(word for word in job.engine.args if word.startswith("--")), *job.engine.env):
        cures = {change.text for change in changes if setting in change.drop}
        found, (change,), starts = investigate(job, cures.isdisjoint, confirm=confirm)
        assert found == outcome and change in cures and starts <= most, setting


@pytest.mark.parametrize("name", ["vllm", "sglang"])
@pytest.mark.parametrize("settings", range(1, 13))
def test_six_starts_hold_for_any_smaller_recipe_without_a_gpu(tmp_path, name, settings):
    args = [f"--made-up-{number}" for number in range(settings)]
    job = job_of(recipe_with(tmp_path, "pass", args=args, name=name))
    for flag in args:
        _, changes, starts = investigate(job, {f"remove {flag}"}.isdisjoint)
        assert changes == [f"remove {flag}"] and starts <= 6, flag


def test_the_two_changes_after_the_fourteen_likeliest_take_a_seventh_start(job, texts):
    assert [investigate(job, {text}.isdisjoint)[2] for text in texts[:16]] == [6] * 14 + [7] * 2


def test_every_pair_is_found_within_the_default_limit(tmp_path):
    job, changes = dozen_job(tmp_path)
    for one, other in combinations(changes, 2):
        if pair := one.names.isdisjoint(other.names) and {one.text, other.text}:
            assert set(investigate(job, lambda tried, pair=pair: not pair <= set(tried))[1]) == pair


@pytest.mark.parametrize("last", range(1, 13))
def test_a_fault_that_ends_by_itself_gets_no_remedy(job, last):
    number = count(2)
    assert investigate(job, lambda _: next(number) <= last)[1] == []


def test_a_fault_that_shows_once_costs_six_starts(job):
    assert investigate(job, lambda _: False) == ("intermittent", [], 6)


@pytest.mark.parametrize("pattern", ["x.", "x..", "xx.", "x...", "xx..", "xxx.", "xx...", "xxx..."])
def test_a_fault_that_comes_by_turns_is_never_called_cured(job, pattern):
    turns = cycle(pattern[1:] + pattern[0])
    assert investigate(job, lambda _: next(turns) == "x", confirm=True, max_starts=60)[1] == []


@pytest.mark.parametrize("rate", [0.3, 0.5, 0.8])
def test_a_random_fault_is_hardly_ever_called_cured(job, rate):
    dice = random.Random(1)
    assert sum(bool(investigate(job, at_random(dice, rate), confirm=True)[1]) for _ in range(60)) <= 1


def test_the_cure_of_a_random_fault_is_found(job, texts):
    dice = random.Random(1)
    found = [investigate(job, at_random(dice, 0.8, cure), confirm=True, max_starts=60)[1] for cure in texts]
    assert [changes for changes, cure in zip(found, texts, strict=True) if changes != [cure]] in ([], [[]])


SWITCH, SEED = "remove --made-up-switch", "remove --seed 1"


def test_a_limit_during_the_confirmation_leaves_the_likely_remedy(job):
    def crashes(tried):
        return not {SWITCH, SEED} <= set(tried)

    starts = investigate(job, crashes)[2]
    outcome, changes, _ = investigate(job, crashes, max_starts=starts - 1)
    assert (outcome, set(changes)) == ("likely", {SWITCH, SEED})
    assert investigate(job, crashes, confirm=True, max_starts=starts - 1)[:2] == ("unfinished", [])


def test_each_cure_of_two_faults_must_be_needed(job, texts):
    both = investigate(job, lambda tried: SWITCH not in tried or (SEED not in tried and GARBLED))
    assert both[:2] == ("cured", [SWITCH, SEED])
    one = investigate(job, lambda tried: SEED not in tried and (texts[0] not in tried or GARBLED), max_starts=40)
    assert one[:2] == ("cured", [SEED])
    after_one_crash = investigate(job, lambda tried: SEED not in tried and GARBLED)
    assert after_one_crash == ("intermittent", [], 6)


@pytest.mark.parametrize("seed", range(5))
def test_a_steady_fault_that_shows_in_two_ways_is_cured(job, seed):
    dice, ways = random.Random(seed), [CRASHED, failed_start("illegal-instruction")]
    assert investigate(job, lambda tried: SWITCH not in tried and dice.choice(ways))[1] == [SWITCH]


def test_a_machine_that_breaks_during_the_search_is_not_blamed_on_the_changes(job):
    assert investigate(job, lambda _: failed_start("driver-library-mismatch")) == ("setup", [], 4)


@pytest.mark.parametrize("seed", range(5))
def test_the_search_by_odds_repeats_no_trial_that_a_change_spoiled(job, texts, seed):
    dice, spoiled = random.Random(seed), []

    def crashes(tried):
        if texts[0] in tried:
            spoiled.append(tried)
            return failed_start("illegal-instruction")
        return SWITCH not in tried and dice.random() < 0.7

    assert investigate(job, crashes, confirm=True, max_starts=60)[1] in ([SWITCH], [])
    assert len(set(spoiled)) == len(spoiled) <= 5


def test_a_setting_of_a_file_that_cannot_become_flags_is_skipped_and_not_ruled_out(tmp_path):
    (tmp_path / "options.yaml").write_text("kv_cache_config: {dtype: fp8}\n")
    engine = {"name": "trtllm", "version": "1.2.0", "args": ["--extra_llm_api_options", "options.yaml"]}
    job = job_of(recipe_with(tmp_path, "pass", engine=engine, gpus={"arch": "sm_120"}))
    assert investigate(job, lambda texts: not texts)[0] == "none"
