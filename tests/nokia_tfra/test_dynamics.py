from types import SimpleNamespace

import jax
import numpy as np
import pytest
from nokia_tfra import reference
from scipy import stats

from ranlab.core.errors import InputError
from ranlab.core.seeds import Split, episode_keys
from ranlab.problems.nokia_tfra.problem import NOKIA_TFRA
from ranlab.problems.nokia_tfra.schema import NokiaScenario
from ranlab.problems.nokia_tfra.view import View
from ranlab.problems.nokia_tfra.world import Crowd, sinr_at_one_metre

USERS, PLACES, TTIS = 8, 3, 700
SCENARIO = NokiaScenario(problem="nokia-tfra", users=USERS, buffer_packets=PLACES)
ENVIRONMENT = NOKIA_TFRA.environment(SCENARIO, None)


@pytest.fixture(scope="module")
def run():
    """Episodes 0 and 1 share a world, and 2 has another. Each grants at random, but 1 starves."""
    cell = ENVIRONMENT.cell
    keys = episode_keys(0, Split.EVALUATION, 0, 2)[np.array([0, 0, 1])]
    actions = np.random.default_rng(0).integers([0, 5, 0], USERS, (25 * TTIS, 3))

    def step(state, action):
        view = cell.begin_step(state)[1]
        seen = {
            "view": view,
            "vector": jax.vmap(View.to_vector, -1, -1)(view),
            "tti": state.tti,
            "packet_bits": state.crowd.packet(cell.best_effort_gap_ms, state.tti.number)[0],
            "observation": ENVIRONMENT.observe(state),
            "mask": ENVIRONMENT.action_mask(state),
        }
        state, seen["reward"] = ENVIRONMENT.step(state, action)
        return state, seen

    last, seen = jax.jit(lambda: jax.lax.scan(step, ENVIRONMENT.reset(keys), actions))()
    return SimpleNamespace(actions=actions, last=last, **jax.device_get(seen))


@pytest.mark.parametrize("episode", range(3))
def test_every_observation_reward_and_overflow_matches_plain_python(run, episode):
    world = jax.tree.map(lambda x: x[..., episode] if x.ndim > 1 else x, run.tti)
    kinds = run.view.traffic_class[0, :, episode]
    users = [reference.User(kind, [0] * PLACES, [0] * PLACES) for kind in kinds]
    for step, action in enumerate(run.actions[:, episode]):
        for number, user in enumerate(users if step % 25 == 0 else []):
            user.grow_older()
            user.cqi = world.cqi[step, number]
            if world.arrived[step, number]:
                fits = user.receive(int(run.packet_bits[step, number, episode]))
                assert fits != world.dropped[step, number]
        assert run.vector[step, :, episode].tolist() == reference.vector(users, step % 25)
        users[action].send(int(world.prb_bits[step, action]))
        cost = sum(user.cost() for user in users) if step % 25 == 24 else 0
        assert run.reward[step, episode] == -cost
    assert world.dropped.any()


def test_the_world_depends_on_the_seed_and_not_on_the_policy(run):
    for values in run.tti.prb_bits, run.tti.arrived, run.packet_bits:
        assert (values[..., 0] == values[..., 1]).all()
        assert (values[..., 0] != values[..., 2]).any()


def test_a_cqi_names_the_bin_of_the_true_rate(run):
    edges_bits = 200 * np.array([0, *reference.EDGES])
    assert (np.floor(edges_bits[run.tti.cqi]) <= run.tti.prb_bits).all()
    assert (run.tti.prb_bits <= edges_bits[run.tti.cqi + 1]).all()


def test_guaranteed_traffic_is_periodic(run):
    for user, kind in enumerate(run.view.traffic_class[0, :, 0]):
        times_ms = np.flatnonzero(run.tti.arrived[::25, user, 0])
        assert times_ms[0] < 8
        if kind > 0:
            bits, period_ms = {1: (200, 20), 2: (41_250, 33), 3: (584, 20)}[kind]
            assert set(np.diff(times_ms)) == {period_ms}
            assert set(run.packet_bits[:, user, 0]) == {bits}


def test_the_adapter_sees_what_the_simulator_shows(run):
    decoded = jax.jit(jax.vmap(lambda x: View.from_vector(x, USERS)))(run.vector[..., 1])
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b[..., 1]), decoded, run.view)


def test_observations_stay_in_their_box_in_overload(run):
    space = ENVIRONMENT.observation_space
    assert run.view.packet_age_ms.max() > 600
    assert run.observation.shape[1:-1] == space.shape and run.observation.dtype == np.float32
    assert (run.observation.min(), run.observation.max()) == (space.low, space.high)


def test_the_mask_offers_those_with_data_and_is_never_empty(run):
    waiting = run.view.packet_bits.any(1)
    idle = ~waiting.any(1, keepdims=True)
    assert idle.any() and (run.mask == np.where(idle, True, waiting)).all()


def test_the_picture_has_a_bar_for_each_user_with_data(run):
    picture = ENVIRONMENT.render(run.last)
    assert picture.dtype == np.uint8 and picture.shape == (200, 12 * USERS, 3)
    assert ((picture[-1, 6::12] < 255).any(1) == (run.last.buffers.queue_bits[:, 0] > 0)).all()


def test_an_unknown_option_is_refused():
    with pytest.raises(InputError, match="Unknown option 'action'"):
        NOKIA_TFRA.environment(SCENARIO, None, action="shares")


def test_channels_and_best_effort_follow_their_distributions():
    @jax.jit
    def draw(keys):
        crowd = Crowd.draw(keys, 32)
        efficiency = crowd.efficiency(sinr_at_one_metre(SCENARIO), 2000)
        return crowd.traffic_class, efficiency, *crowd.packet(10.0, 7)

    kinds, efficiency, bits, gap_ms = jax.device_get(draw(episode_keys(0, Split.TRAINING, 0, 1000)))
    assert (np.repeat(range(4), 8) == np.sort(kinds, axis=0).T).all()
    assert stats.chisquare(np.bincount(kinds[0])).pvalue > 0.001

    rng, count = np.random.default_rng(0), 100_000
    distance_km = np.hypot(*rng.uniform(-0.5, 0.5, (2, count)))
    loss_db = 32.45 + 20 * np.log10(distance_km * 2655) + rng.normal(0, 6, count)
    expected = np.minimum(np.log2(1 + 10 ** ((13 - loss_db + 105) / 10) / 8), 9.6)
    for ours, theirs in (
        (efficiency.ravel(), expected.astype(np.float32)),
        (bits[kinds == 0], np.minimum(rng.geometric(1 / 20_000, count), 41_250)),
        (gap_ms[kinds == 0], rng.geometric(1 / 10, count)),
    ):
        assert stats.ks_2samp(ours, theirs).pvalue > 0.001
