"""The choice of trials, against made-up engines that are only a function from changes to a result."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from preflight.checks.diagnosis.changes import Change
from preflight.checks.diagnosis.search import HEAD, Search


def solve(count, cures, harmful=()):
    """The cure that is found, or None, and the trials."""
    search, trials = Search([Change(str(n), frozenset([f"--flag-{n}"])) for n in range(count)]), []
    while trial := search.next_trial():
        trials.append(trial)
        assert len(trials) < 100
        if trial & set(harmful):
            search.spoiled.append(trial)
        elif any(set(cure) <= trial for cure in cures):
            if search.is_smallest(trial):
                return set(trial), trials
            search.record_pass(trial)
        else:
            search.record_failure(trial)
    return None, trials


@pytest.mark.parametrize("count", range(1, 31))
def test_any_one_of_the_likeliest_changes_is_found_and_confirmed_in_five_trials(count):
    for guilty in range(count):
        found, trials = solve(count, [[guilty]])
        assert found == {guilty} == trials[-1]
        assert len(trials) <= (5 if guilty < HEAD else 11)


def test_every_pair_is_found_within_the_default_limit():
    for pair in combinations(range(20), 2):
        found, trials = solve(20, [pair])
        assert found == set(pair) and len(trials) <= 18


def test_a_fault_without_a_cure_takes_few_trials_and_all_changes_were_tried_together():
    found, trials = solve(24, [])
    assert found is None and len(trials) <= 7 and frozenset(range(24)) in trials


@given(st.permutations(range(14)), st.integers(1, 4), st.integers(0, 2))
def test_harmful_changes_do_not_hide_a_cure(order, size, harmful):
    assert solve(14, [order[:size]], harmful=order[size : size + harmful])[0] == set(order[:size])


@given(st.permutations(range(14)))
def test_of_two_cures_one_is_found(order):
    assert solve(14, [order[:1], order[1:2]])[0] in ({order[0]}, {order[1]})


def test_changes_of_the_same_flag_are_never_made_together():
    search = Search([Change(value, frozenset(), (("--backend", value),)) for value in "abcd"])
    while trial := search.next_trial():
        assert len(trial) == 1
        search.record_failure(trial)
    assert len(search.failed) == 4


@pytest.mark.parametrize("harmful", range(16))
def test_one_harmful_change_costs_few_starts_whatever_its_rank(harmful):
    assert len(solve(16, [], [harmful])[1]) <= 10
    for guilty in set(range(16)) - {harmful}:
        found, trials = solve(16, [[guilty]], [harmful])
        assert found == {guilty} and len(trials) <= 9
