"""Made-up views and situations, so that a recipe can be tested without compiling a cell."""

import jax
import jax.numpy as jnp
import numpy as np

from ranlab import CellView
from ranlab.experiment.scenarios import load_case
from ranlab.problems.scheduling.build import build
from ranlab.problems.scheduling.published.situation import Situation


def cell_of(scenario):
    return build(load_case(scenario).scenario, None).simulator.cell


def view(users=3, rbgs=2, **fields):
    """Everyone waits with one packet of 10,000 bits. An RBG carries at most 2,000 in a slot."""
    usual = {
        "rate_mbps": np.linspace(0.2, 2, users * rbgs).reshape(users, rbgs),
        "peak_mbps": np.full(rbgs, 2.0),
        "cqi": np.full((users, rbgs), 7),
        "free": np.ones(rbgs, bool),
        "room": 8,
        "slot_ms": 1.0,
    }
    each_user = {
        "active": True,
        "eligible": True,
        "average_mbps": 1.0,
        "idle_slots": 1,
        "queue_bits": 10_000.0,
        "queue_cap_bits": 8e8,
        "hol_bits": 10_000.0,
        "hol_delay_ms": 2.0,
        "packets_per_s": 100.0,
        "full_buffer": False,
        "has_deadline": True,
        "delay_budget_ms": 10.0,
        "loss_rate": 0.0,
        "loss_target": 0.01,
        "window_mbps": 1.0,
        "gbr_mbps": 0.0,
        "token_mbit": 0.0,
        "priority_level": 50.0,
    }
    usual |= {name: np.full(users, value) for name, value in each_user.items()}
    given = {
        name: np.broadcast_to(value, np.shape(usual[name])).astype(np.asarray(usual[name]).dtype)
        for name, value in fields.items()
    }
    return jax.tree.map(jnp.asarray, CellView(**usual | given))


def situation(recipe=None, users=3, rbgs=2, **fields):
    cell = view(users, rbgs, **fields)
    return Situation.opening(cell, recipe.first_memory(cell) if recipe else None)
