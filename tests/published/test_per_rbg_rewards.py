"""The rewards of the DQN and A2C schedulers, against values worked by hand."""

from dataclasses import replace
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from published.situations import cell_of, situation

import ranlab
from ranlab.problems.scheduling.published import grant_rewards
from ranlab.problems.scheduling.published.recipes.buffer_a2c import BufferA2c
from ranlab.problems.scheduling.published.recipes.leasch import Leasch
from ranlab.problems.scheduling.published.recipes.rbg_dqn import RbgDqn
from ranlab.problems.scheduling.published.recipes.recurrent_dqn import RecurrentDqn

pytestmark = pytest.mark.usefixtures("quick_compile")
RATES = [[2.0], [1.0], [0.5]]


def for_each_user(function, now):
    return jax.jit(jax.vmap(function, (None, 0)))(now, np.arange(now.users))


def losing(missed, age_slots=10):
    return SimpleNamespace(verdict=SimpleNamespace(missed=np.array(missed), delay_slots=age_slots))


def test_leasch_pays_the_rate_times_the_ratio_of_the_counters():
    recipe = Leasch(span=1e6)
    now = replace(situation(rate_mbps=RATES), memory=np.array([0.0, 3, 7]))
    expected = [1 * 1 / 9, 0.5 * 2 / 9, 0.25 * 2 / 7]
    assert for_each_user(recipe.decision_reward, now) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [7, 10, 10]),
        ({"scale_fall": False, "count_idle": False}, [8, 10, 9]),
    ],
)
def test_leasch_counts_as_its_paper_does_on_request(settings, expected):
    now = replace(situation(users=7, queue_bits=[1e4] * 6 + [0]), memory=np.full(7, 10.0))
    counters = jax.jit(Leasch(training_span=10, **settings).in_training().remember)(now, 0)
    assert np.asarray(counters)[[0, 1, 6]] == pytest.approx(expected)


def test_rbg_dqn_pays_the_rate_times_the_share_of_the_highest_pf_ratio():
    now = situation(rate_mbps=RATES, average_mbps=[2, 0.25, 0.01], eligible=[True, True, False])
    assert for_each_user(RbgDqn().decision_reward, now) == pytest.approx([1 / 4, 0.5, 0])


def test_a_grant_earns_what_it_adds_to_jains_index_in_all_later_slots():
    averages = np.array([3.0, 1.0, 0.5])
    now = situation(rate_mbps=RATES, average_mbps=averages, queue_bits=[1e4, 1e4, 100])
    throughput, fairness = for_each_user(grant_rewards.throughput_and_fairness, now)

    def jain(rates):
        return rates.sum(-1) ** 2 / (3 * (rates**2).sum(-1))

    carried, fading = np.diag([2.0, 1.0, 0.1]), 0.01 * 0.99 ** np.arange(2000)
    later = jain(averages + fading[:, None, None] * carried) - jain(averages)
    assert throughput == pytest.approx([1, 0.5, 0.05])
    assert fairness == pytest.approx(now.rbgs * later.sum(0), rel=0.05)


def test_buffer_a2c_charges_drops_over_the_arrivals_and_sees_the_spare_room():
    recipe, now = BufferA2c(drop_weight=1), situation(queue_cap_bits=[1e4, 4e4, 1e5])
    assert recipe.slot_reward(now, losing([0, 3, 0]), now) == pytest.approx(-2 * 3 / 0.3)
    assert np.asarray(jax.jit(recipe.features)(now))[:, 2] == pytest.approx([0, 0.75, 0.9])


def test_a_drop_costs_recurrent_dqn_as_much_as_keeping_the_packet_for_ever():
    recipe = RecurrentDqn(gamma=0.9)
    waiting, emptied = situation(hol_delay_ms=[10, 0, 0]), situation(hol_delay_ms=0)
    assert recipe.slot_reward(waiting, losing([0, 0, 0]), waiting) == pytest.approx(-1)
    assert recipe.slot_reward(waiting, losing([1, 0, 0]), emptied) == pytest.approx(-10)


def test_recurrent_dqn_keeps_its_window_oldest_first():
    recipe, remember = RecurrentDqn(window=3), jax.jit(RecurrentDqn(window=3).remember)
    memory = np.zeros((2, 3, 5), np.float32)
    for delay_ms in 5, 10, 30:
        memory = remember(replace(situation(hol_delay_ms=delay_ms), memory=memory), 0)
    window = jax.jit(recipe.features)(replace(situation(hol_delay_ms=0), memory=memory))
    assert np.asarray(window)[:, 0, 3] == pytest.approx([0.5, 0.75, 0])


def test_recurrent_dqn_is_refused_where_nothing_has_a_delay():
    with pytest.raises(ranlab.InputError, match="full buffers have none"):
        RecurrentDqn().check(cell_of("full-buffer"))
    RecurrentDqn().check(cell_of("mixed-qos"))
