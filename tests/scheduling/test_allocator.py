"""The allocator against a plain loop over RBGs and users."""

from functools import cache

import jax
import numpy as np
import pytest

from ranlab.problems.scheduling.cell.adaptation import DOWNLINK, Adaptation
from ranlab.problems.scheduling.cell.allocator import NOBODY, Grants, Offer, allocate
from ranlab.problems.scheduling.schema.cell import CellTable
from ranlab.radio import nr

USERS, CASES = 6, 200


@cache
def block_bits(table, mcs, prbs):
    return nr.transport_block_size(n_prb=prbs, mcs=mcs, mcs_table=table)


def best_mcs(table, efficiency):
    needs = nr.mcs_table(table).spectral_efficiency
    # The choice is made in steps of 1/256 bit, in the MCS's favour.
    supported = np.floor(needs * 256 - 0.01) <= efficiency * 256
    return int(np.argmax(needs * supported)) if supported.any() else 0


def plain_owners(cell, priority, efficiency, queue_bits, eligible, free, room, idle_slots):
    owners, held, waiting = [], {}, set(np.flatnonzero(eligible))
    for rbg, width in enumerate(cell.rbg_prbs):
        bidders = [
            (priority[user, rbg], idle_slots[user], user)
            for user in waiting
            if free[rbg] and priority[user, rbg] > -np.inf and (user in held or len(held) < room)
        ]
        owners.append(user := max(bidders)[2] if bidders else NOBODY)
        if bidders:
            prbs = held[user] = held.get(user, []) + [float(efficiency[user, rbg])] * width
            mcs = best_mcs(cell.mcs_table, sum(prbs) / len(prbs))
            if block_bits(cell.mcs_table, mcs, len(prbs)) >= queue_bits[user]:
                waiting.remove(user)
    return owners


@jax.jit
def granted(adaptation, priority, efficiency, queue_bits, eligible, free, room, idle_slots):
    offer = Offer(np.int32(DOWNLINK), efficiency, queue_bits, free)
    return allocate(adaptation, offer, Grants.none(len(free), eligible, room), priority, idle_slots)


def random_cases(cell, priorities):
    rng, rbgs = np.random.default_rng(0), len(cell.rbg_prbs)
    return [
        rng.choice(np.float32(priorities), (USERS, rbgs, CASES)),
        np.float32(rng.integers(8, 280, (USERS, rbgs, CASES)) / 64),
        np.int32(8 * 10 ** rng.uniform(0, 3.5, (USERS, CASES))),
        rng.random((USERS, CASES)) < 0.7,
        rng.random((rbgs, CASES)) < 0.8,
        rng.integers(0, USERS, CASES, np.int32),
        rng.integers(1, 4, (USERS, CASES), np.int32),
    ]


@pytest.mark.parametrize(
    "cell",
    [
        CellTable(),
        CellTable(bandwidth_mhz=15, mcs_table=2),
        CellTable(allocation="prb", mcs_table=3),
    ],
    ids=["even RBGs", "a short last RBG", "single PRBs"],
)
@pytest.mark.parametrize(
    "priorities",
    [np.linspace(-5, 5, 1001), [-np.inf, -3e38, -1, -0.0, 0.0, 1e-30, 3e38, np.inf]],
    ids=["ordinary", "ties and extremes"],
)
def test_grants_match_a_plain_loop(cell, priorities):
    cases = random_cases(cell, priorities)
    grants = jax.device_get(granted(Adaptation(cell), *cases))
    for case in range(CASES):
        owners = plain_owners(cell, *(values[..., case] for values in cases))
        assert grants.owner[:, case].tolist() == owners
        prbs = np.bincount(np.add(owners, 1), cell.rbg_prbs, USERS + 1)[1:]
        assert grants.prbs[:, case].tolist() == prbs.tolist()
    assert not grants.faulty.any()


@pytest.mark.parametrize("nan", [np.nan, -np.nan])
def test_a_nan_is_flagged_only_for_a_user_who_could_be_served(nan):
    cases = random_cases(CellTable(), [1.0])
    cases[0][0] = nan
    faulty = granted(Adaptation(CellTable()), *cases).faulty
    np.testing.assert_array_equal(faulty, cases[3][0] & (cases[5] > 0))
