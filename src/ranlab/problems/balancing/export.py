"""A balancer in a network: counters and measurement reports in, and offsets out."""

from typing import Any

import jax.numpy as jnp

from ranlab.core.arrays import look_up
from ranlab.core.interface import Arrays, Interface, Port
from ranlab.core.policy import Policy
from ranlab.problems.balancing.network.dynamics import signalled_db
from ranlab.problems.balancing.network.layout import ways
from ranlab.problems.balancing.network.radio import Links
from ranlab.problems.balancing.published.actor import ClusterActor
from ranlab.problems.balancing.view import NetworkView, Reports

INPUTS = {
    "load": Port("cells", "share", "PRBs needed over PRBs available. It can exceed 1."),
    "cell_users": Port("cells", "users", "How many the cell serves."),
    "edge_share": Port("cells", "share", "Of those, the ones that hear a neighbour within 6 dB."),
    "cell_a": Port("pairs", "index", "A pair's first cell, counted from 0.", "int32"),
    "cell_b": Port("pairs", "index", "Its second. The same cell twice pads the table.", "int32"),
    "offset_db": Port("pairs", "dB", "The last next_offset_db. At first, the offsets in force."),
    "configured_db": Port("pairs", "dB", "The operator's own offsets, or 0."),
    "hysteresis_db": Port("", "dB", "Of event A3."),
    "admission_load": Port("", "share", "A cell with more load refuses handovers."),
    "period_s": Port("", "s", "Until the next call."),
    "serving_cell": Port("users", "index", "The cell that serves each user.", "int32"),
    "measured_cell": Port("users measured", "index", "The cells in its report.", "int32"),
    "rsrp_dbm": Port("users measured", "dBm", "Of each, the serving one included. -300 pads."),
    "received_mw": Port(
        "users", "mW", "Per resource element: noise, plus neighbour_activity times every RSRP."
    ),
    "neighbour_activity": Port("", "share", "Of the time, how much an interfering cell sends."),
    "demand_kbps": Port("users", "kbit/s", "What each user asks for."),
    "kbps_at_one_bit": Port("", "kbit/s", "What a cell carries at 1 bit per resource element."),
}
OUTPUTS = {
    "next_offset_db": Port("pairs", "dB", "A positive offset moves users from cell_a to cell_b."),
    "signalled_db": Port("pairs", "dB", "The same, at the nearest step that can be signalled."),
}
_AS_IN_THE_VIEW = (
    *("load", "edge_share", "offset_db", "configured_db"),
    *("hysteresis_db", "admission_load", "period_s"),
)


class Controller(Interface):
    inputs = INPUTS
    outputs = OUTPUTS

    def __init__(self, example: NetworkView, policy: Policy) -> None:
        self._steps_db = example.steps_db
        if isinstance(policy, ClusterActor):  # It has the numbers of one layout's cells and pairs.
            self.fixed_axes = ("cells", "pairs")

    def view(self, inputs: Arrays) -> NetworkView:
        a, b, cells = inputs["cell_a"], inputs["cell_b"], inputs["load"].size
        serving, measured = inputs["serving_cell"], inputs["measured_cell"].T
        links = Links(
            cell=measured,
            rsrp_dbm=inputs["rsrp_dbm"].T,
            din_mw=inputs["received_mw"],
            neighbour_activity=inputs["neighbour_activity"],
            demand_kbps=inputs["demand_kbps"],
            kbps_at_one_bit=inputs["kbps_at_one_bit"],
        )
        way = look_up(ways(a, b, cells), serving * cells + measured)
        return NetworkView(
            **{name: inputs[name] for name in _AS_IN_THE_VIEW},
            users=inputs["cell_users"],
            a=a,
            b=b,
            linked=a != b,
            steps_db=jnp.asarray(self._steps_db),
            reports=Reports(links, serving, way),
            coming=None,  # type: ignore[arg-type]  # No network has them.
        )

    def readings(self, view: NetworkView) -> Arrays:
        links = view.reports.links
        return {name: getattr(view, name) for name in _AS_IN_THE_VIEW} | {
            "cell_users": view.users,
            "cell_a": view.a,
            "cell_b": view.b,
            "serving_cell": view.reports.cell,
            "measured_cell": jnp.broadcast_to(links.cell, links.rsrp_dbm.shape).T,
            "rsrp_dbm": links.rsrp_dbm.T,
            "received_mw": links.din_mw,
            "neighbour_activity": links.neighbour_activity,
            "demand_kbps": links.demand_kbps,
            "kbps_at_one_bit": links.kbps_at_one_bit,
        }

    def orders(self, inputs: Arrays, answer: Any) -> Arrays:
        asked_db = jnp.where(inputs["cell_a"] != inputs["cell_b"], answer.astype(jnp.float32), 0)
        most_db = self._steps_db[-1]
        offset_db = jnp.clip(jnp.nan_to_num(asked_db), -most_db, most_db)
        return {"next_offset_db": offset_db, "signalled_db": signalled_db(offset_db)}
