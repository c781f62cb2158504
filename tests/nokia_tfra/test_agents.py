import jax.numpy as jnp
import numpy as np
import pytest
from nokia_tfra import reference

import ranlab
from ranlab.core.network import pretrained
from ranlab.problems.nokia_tfra.learned.network import IndexCorrector
from ranlab.problems.nokia_tfra.rules import RULES

Agent = ranlab.nokia.Agent
RNG = np.random.default_rng(0)
CELLS = [reference.random_users(RNG) for _ in range(100)]
VECTORS = [reference.vector(users, step % 25) for step, users in enumerate(CELLS)]
IDLE = reference.vector([reference.User(0, [0] * 8, [0] * 8)] * 32, 0)


def choices(agent, vectors=VECTORS):
    return [agent.act(np.array(vector), 0, False) for vector in vectors]


@pytest.mark.parametrize("name", [name for name in RULES if name != "random"])
def test_a_rule_chooses_as_its_formula_says(name):
    chosen = choices(Agent(name))
    for step, users in enumerate(CELLS):
        priorities = list(map(float, reference.priorities(name, users, chosen[:step])))
        assert priorities[chosen[step]] == pytest.approx(max(priorities), rel=1e-5)


def test_random_replays_with_its_seed_and_reaches_every_user():
    agent = Agent("random")
    first = choices(agent, [IDLE] * 400)
    assert set(first) == set(range(32))
    for seed in 0, 1:
        agent.seed(seed)
        assert (choices(agent, [IDLE] * 400) == first) == (seed == 0)


def test_done_clears_the_memory():
    agent = Agent("round-robin")
    assert [agent.act(IDLE, 0, done) for done in (False, False, True, False)] == [0, 1, 0, 1]


def test_parameters_reach_the_policy():
    assert choices(Agent("deadline-index", gain=0.2)) != choices(Agent("deadline-index"))


def test_the_untrained_network_is_the_index_rule():
    assert choices(Agent(IndexCorrector.untrained(3))) == choices(Agent("deadline-index"))


def test_a_saved_network_acts_alike_whatever_the_order_of_users(tmp_path):
    pretrained(IndexCorrector).save(tmp_path / "p.safetensors")
    order = np.random.default_rng(1).permutation(32)
    shuffled = [
        reference.vector([users[number] for number in order], step % 25)
        for step, users in enumerate(CELLS)
    ]
    chosen = choices(Agent(tmp_path / "p.safetensors"), shuffled)
    assert order[chosen].tolist() == choices(Agent("learned"))


def test_the_network_takes_any_size_and_an_idle_cell():
    idle = reference.vector([reference.User(1, [0, 0], [0, 0])] * 4, 0)
    assert Agent("learned", users=4, buffer_packets=2).act(idle) == 0


@pytest.mark.parametrize(
    ("policy", "state", "message"),
    [
        ("deadline-indx", IDLE, "Did you mean 'deadline-index'"),
        ("absent.safetensors", IDLE, "no such file"),
        ("learned", np.zeros(2209), "buffer_max_size"),
        (lambda view: view.packet_bits, IDLE, "a priority per user"),
        (lambda view: view.queue_bits / view.queue_bits, IDLE, "gave NaN"),
        (lambda view: jnp.int32(32), IDLE, "does not exist"),
    ],
)
def test_mistakes_are_named(policy, state, message):
    with pytest.raises(ranlab.InputError, match=message):
        Agent(policy).act(state)
