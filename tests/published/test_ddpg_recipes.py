"""The DDPG recipes' rewards and action forms, against values worked by hand."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest
from published.situations import cell_of, situation, view

from ranlab import InputError
from ranlab.problems.scheduling.published.recipes.buffer_ddpg import BufferDdpg
from ranlab.problems.scheduling.published.recipes.expert_ddpg import ExpertDdpg, pf_expert
from ranlab.problems.scheduling.published.recipes.pointer_ddpg import PointerDdpg
from ranlab.problems.scheduling.published.recipes.priority_ddpg import PriorityDdpg
from ranlab.problems.scheduling.published.recipes.priority_dqn import delay_sensitive
from ranlab.problems.scheduling.published.shares import apportioned

pytestmark = pytest.mark.usefixtures("quick_compile")


def slot_reward(recipe, planned, following, sent=(0, 0, 0), dropped=(0, 0, 0), missed=(0, 0, 0)):
    outcome = SimpleNamespace(
        prbs=np.sign(sent),
        blocks=SimpleNamespace(payload_bits=np.array(sent)),
        dropped_bits=np.array(dropped),
        verdict=SimpleNamespace(missed=np.array(missed)),
    )
    return np.array(jax.jit(lambda a, b: recipe.slot_reward(a, outcome, b))(planned, following))


@pytest.mark.parametrize(
    ("fields", "rbgs"),
    [
        ({}, [1, 2, 5]),
        ({"queue_bits": [1e6, 1e6, 1500]}, [2, 5, 1]),
        ({"eligible": [True, True, False]}, [3, 5, 0]),
        ({"room": 1}, [0, 0, 8]),
        ({"free": np.arange(8) < 3}, [0, 1, 2]),
    ],
)
def test_shares_are_kept_and_what_is_not_needed_goes_to_the_others(fields, rbgs):
    now = situation(rbgs=8, **{"rate_mbps": 2, "queue_bits": 1e6} | fields)
    owner = np.array(jax.jit(apportioned)(now, np.float32([0.1, 0.21, 0.5])).owner)
    assert [(owner == user).sum() for user in range(3)] == rbgs


def test_delay_sensitive_favours_the_urgent_but_gives_up_on_the_hopeless():
    def rbgs(bits):
        cell = view(rbgs=8, rate_mbps=2, hol_delay_ms=[9, 2, 2], hol_bits=bits, queue_bits=1e6)
        return np.array(jax.jit(delay_sensitive)(cell)).sum(1).tolist()

    assert rbgs(10_000) == [6, 1, 1] and rbgs(20_000) == [0, 4, 4]


def test_priority_pays_for_capacity_and_requests_met_and_doubles_a_priority_timeout():
    now = situation(priority_level=[50, 50, 20])
    paid = slot_reward(PriorityDdpg(), now, now, sent=[2000, 0, 0], missed=[0, 1, 1])
    assert paid == pytest.approx([2000 / 4000 + 0.25 * 2000 / 10_000, -1, -2])


def test_the_priority_critic_caps_a_share_at_its_request():
    """The requests would fill 0.1, 2 and 2 slots, and the last two shares are as 1 to 2."""
    recipe, now = PriorityDdpg(), situation(rate_mbps=1, queue_bits=[200, 4000, 4000])
    gains = jax.jit(lambda: recipe.gains(recipe.features(now), np.float32([1, 0, 1]))[1])()
    assert np.array(gains)[:, 1] == pytest.approx([1, 0.3 / 2, 0.6 / 2], abs=1e-3)


def test_a_buffer_pays_as_it_shrinks_unless_by_a_drop_or_as_a_full_buffer():
    kinds = {"full_buffer": [False, False, True]}
    before, after = situation(**kinds), situation(queue_bits=6000, **kinds)
    paid = slot_reward(BufferDdpg(), before, after, dropped=[0, 4000, 0])
    assert paid == pytest.approx([2, -2, 0])


def test_the_grid_critic_passes_an_rbg_on_once_a_queue_is_empty():
    recipe, now = BufferDdpg(), situation(rate_mbps=2, queue_bits=[1000, 10_000, 10_000])
    scores = np.float32([[0.9, 0.9], [0.1, 0.1], [0.5, 0.5]])
    gains = jax.jit(lambda: recipe.gains(recipe.features(now), scores)[1])()
    assert np.array(gains) == pytest.approx(np.array([[0.5, 1], [0, 0], [1, 1]]), abs=1e-5)


def test_pointer_charges_a_wait_even_if_a_drop_has_emptied_the_queue():
    after = situation(idle_slots=[1, 5, 99], queue_bits=[8000, 10_000, 0])
    paid = slot_reward(PointerDdpg(), situation(), after, [2000, 0, 0], dropped=[0, 0, 10_000])
    assert paid == pytest.approx([1 - 0.5 * 0.1**2, -0.5 * 0.5**2, -0.5])


@pytest.mark.parametrize("kind", [BufferDdpg, PriorityDdpg])
def test_a_cell_of_full_buffers_is_refused_with_the_reason(kind):
    kind().check(cell_of("mixed-qos"))
    with pytest.raises(InputError, match=f"{kind.name} is paid for"):
        kind().check(cell_of("full-buffer"))


def test_direct_learning_is_paid_the_change_in_throughput_and_fairness():
    """With a window of 2 slots, the averages go from (0.5, 0.5) to (1.25, 0.25)."""
    recipe = ExpertDdpg(learning="direct", window_ms=2)
    now = situation(recipe, users=2, rbgs=1, rate_mbps=2)
    jain = 1.52**2 / (2 * (1.26**2 + 0.26**2))
    paid = jax.jit(recipe.decision_reward)(now, np.float32([1, 0]))
    assert paid == pytest.approx(2 * (0.25 + 0.5 * (jain - 1)), abs=1e-5)


def test_the_expert_ranks_users_as_pf_does():
    recipe, rng = ExpertDdpg(), np.random.default_rng(0)
    rates, averages = rng.uniform(0.5, 2, (2, 6))
    now = situation(recipe, users=6, rbgs=1, rate_mbps=rates[:, None])
    now = type(now).opening(now.cell, averages)
    scores = np.array(jax.jit(lambda now: pf_expert(recipe.features(now)))(now))
    assert scores.argsort().tolist() == (rates / averages).argsort().tolist()


@pytest.mark.parametrize(("contest", "paid"), [("both", -0.5 * 2), ("each", 0), ("wins", 0.5)])
def test_the_verdict_on_more_throughput_at_the_cost_of_fairness(contest, paid):
    """The learner is far ahead on throughput and gains more, and far behind on fairness."""
    own, rival = np.float32([[0.9, 0.2], [1, -2]]), np.float32([[0.3, 0.9], [0, 0]])
    assert jax.jit(ExpertDdpg(contest=contest).verdict)(own, rival) == pytest.approx(paid, abs=1e-3)
