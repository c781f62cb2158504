"""Shares and grants, against the station's formula worked out user by user."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ranlab
from ranlab.core.seeds import Split, episode_keys
from ranlab.experiment.policies import rehearse, resolve
from ranlab.experiment.scenarios import load_case
from ranlab.experiment.toml_text import to_toml
from ranlab.problems.scheduling.problem import SCHEDULING
from ranlab.problems.scheduling.station.controller import fields_read
from ranlab.problems.scheduling.station.estimator import Estimate
from ranlab.problems.scheduling.station.report import Report
from ranlab.problems.scheduling.station.shares import HEADROOM, to_grants, to_shares

pytestmark = pytest.mark.usefixtures("quick_compile")

USERS, PRBS = 20, 52


@pytest.fixture(scope="module")
def station():
    return SCHEDULING.setup(load_case("base-station").scenario, None).simulator


def blank(shapes):
    return jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)


@pytest.fixture(scope="module")
def view(station):
    def make():
        report = Report(np.ones(USERS, bool), np.full(USERS, 9), *[np.zeros(USERS)] * 2, 1.0)
        return Estimate.blank(USERS).view(report, station.carrier, station.seat(None).qos)

    return jax.jit(make)()


def test_the_station_grants_the_floor_of_each_share_up_to_the_need(station):
    rng, episodes, station = np.random.default_rng(0), 64, jax.device_put(station)
    keys = episode_keys(0, Split.TRAINING, 0, episodes)
    slot = blank(jax.eval_shape(lambda: station.begin_step(station.reset(keys))[0]))
    queue = rng.integers(1, 5000, (USERS, episodes)) * (rng.random((USERS, episodes)) < 0.4)
    efficiency = rng.uniform(0.3, 5, (USERS, 1, episodes)).astype(np.float32)
    free, room = rng.random((PRBS, episodes)) < 0.8, rng.integers(1, 9, episodes)
    offer = replace(slot.offer, kind=1, efficiency=efficiency, queue_bits=queue, free=free)
    slot = replace(slot, offer=offer, grants=replace(slot.grants, wants_more=queue > 0, room=room))
    share = rng.dirichlet(np.full(USERS, 0.4), episodes).T.astype(np.float32)
    grants = jax.device_get(jax.jit(to_grants)(station.cell, slot, share))

    counts = np.arange(1, PRBS + 1)[:, None]
    block_bits = np.asarray(station.cell.adaptation.block(1, efficiency * counts, counts)[1])
    for e in range(episodes):
        places, owner = list(np.flatnonzero(free[:, e])), np.full(PRBS, -1)
        for user in [u for u in np.argsort(-share[:, e]) if queue[u, e]][: room[e]]:
            need = 1 + (block_bits[user, :, e] < queue[user, e]).sum()
            prbs = min(max(int(share[user, e] * free[:, e].sum()), 1), need)
            owner[places[:prbs]], places = user, places[prbs:]
        np.testing.assert_array_equal(grants.owner[:, e], owner)
        np.testing.assert_array_equal(grants.prbs[:, e], np.bincount(owner + 1, minlength=21)[1:])


def test_users_get_what_they_need_in_order_of_priority(station, view):
    prb_bits = float(view.rate_mbps[0, 0]) * 1000 / PRBS
    queue = np.zeros(USERS, np.float32)
    queue[:4] = np.array([9.5, 1e4, 4.5, 7]) * prb_bits / HEADROOM
    priority = np.resize(np.float32([3, 2, 4, 1]), USERS)
    decide = jax.jit(to_shares)
    busy = replace(view, queue_bits=queue, eligible=queue > 0)
    shares, served = decide(busy, priority, station.carrier)
    assert list(np.maximum(shares[:4] * PRBS, 1).astype(int)) == [10, 35, 5, 1]
    assert list(np.flatnonzero(served)) == [0, 1, 2]
    assert shares.sum() == pytest.approx(1) and shares.min() > 0

    empty = replace(view, active=np.zeros(USERS, bool))
    np.testing.assert_allclose(decide(view, priority, station.carrier)[0], 1 / USERS, rtol=1e-5)
    assert not decide(empty, priority, station.carrier)[0].any()


def test_only_fields_that_reach_the_action_count_as_read(view):
    def rule(cell):
        _ = jnp.exp(cell.loss_rate)
        return jax.lax.fori_loop(0, 2, lambda _, c: c, cell).queue_bits * cell.slot_ms

    [entrant] = resolve(SCHEDULING, [rule]).values()
    assert fields_read(entrant.policy, view) == ["queue_bits", "slot_ms"]


def test_every_policy_runs_behind_a_station_unless_it_needs_losses(station):
    refused = set()
    for name, entrant in resolve(SCHEDULING, list(SCHEDULING.policies())).items():
        try:
            rehearse(station, {name: entrant})
        except ranlab.InputError as error:
            assert "reads loss_rate, but the base station does not report" in str(error)
            refused.add(name)
    assert refused >= {"learned", "plf", "oplf"}
    assert not refused & set(SCHEDULING.default_policies(load_case("base-station").scenario))


@pytest.mark.parametrize(
    ("scenario", "overrides", "message"),
    [
        ("base-station", {"cell.cqi_report": "subband"}, 'cell.cqi_report is "wideband"'),
        ("delay-window", {"station": "edgeric-2024"}, "no delivery windows"),
    ],
)
def test_what_a_station_cannot_do_is_refused(scenario, overrides, message):
    with pytest.raises(ranlab.InputError, match=message):
        load_case(scenario, overrides)


def test_a_shown_scenario_can_be_put_behind_a_station(tmp_path):
    (shown := tmp_path / "cell.toml").write_text(to_toml(load_case("mixed-qos").scenario), "utf-8")
    overrides = {"station": "edgeric-25.10", "cell.layers": None}
    assert load_case(shown, overrides).scenario == load_case("mixed-qos", overrides).scenario


def test_training_behind_a_station_uses_its_view():
    scenario = load_case("base-station").scenario
    assert SCHEDULING.method_for(scenario, None) == "station-es"
    with pytest.raises(ranlab.InputError, match="Use station-es"):
        ranlab.train("base-station", "ppo")
