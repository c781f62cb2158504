"""Each game as a table of utilities: [player, first player's action, second's, ...]."""

import numpy as np

from ranlab.problems.bandits.schema.games import GameTable, MatrixGame, PowerGame, SharingGame


def utilities(table: GameTable) -> np.ndarray:
    players, actions = table.shape
    action = np.indices((actions,) * players)
    match table:
        case MatrixGame():
            return np.array([table.row_payoffs, table.column_payoffs])
        case SharingGame():
            crowd = (action[:, None] == action).sum(1)
            share = crowd == 1 if table.collisions else 1 / crowd
            return np.take(table.rates_mbps, action) * share
        case PowerGame():
            snr, power = 10 ** (np.array(table.snr_db) / 10), np.take(table.levels, action)
            own = np.diag(np.diag(snr))
            sinr = np.tensordot(own, power, 1) / (1 + np.tensordot(snr - own, power, 1))
            return np.log2(1 + sinr) - table.power_price_bps_hz * power
    raise NotImplementedError(table.model)
