import numpy as np
import pytest
from power import plain

import ranlab
from ranlab.power import allocate
from ranlab.problems.power.blocks import decide

TEN = plain.rayleigh(4000, 10)
UNSCALED = ["learned", "wmmse", "on-off-search"]


def sum_rate(gains, policy, noise=1.0, **options):
    return plain.rates(gains, allocate(gains, policy, noise, **options), noise).sum(-1)


@pytest.mark.parametrize(("links", "known"), [(10, 2.82), (20, 3.65), (30, 4.15)])
def test_wmmse_gives_the_known_sum_rates_and_learned_beats_it(links, known):
    gains = plain.rayleigh(6000, links)
    wmmse = sum_rate(gains, "wmmse")
    assert wmmse.mean() == pytest.approx(known, abs=0.035)
    assert sum_rate(gains, "learned").mean() > 1.018 * wmmse.mean()
    assert sum_rate(gains, "learned", 0.1).mean() > 1.04 * sum_rate(gains, "wmmse", 0.1).mean()


def test_learned_is_no_worse_at_100_links_or_between_devices():
    devices = plain.device_gains(24, 100, side_m=700)
    for gains, noise in (plain.rayleigh(150, 100), 1.0), (devices, 6.3e-13):
        assert sum_rate(gains, "learned", noise).mean() > sum_rate(gains, "wmmse", noise).mean()


def test_wmmse_follows_the_textbook_s_iterations():
    weights = np.linspace(0.5, 1.5, 10)
    expected = [plain.wmmse(gains, 0.3, weights) for gains in TEN[:100]]
    ours = allocate(TEN[:100], "wmmse", 0.3, weights=weights)
    assert np.quantile(np.abs(ours - expected).max(1), 0.95) < 1e-3  # A stop may be a near tie.


def test_fplinq_is_its_paper_s_test_on_the_relaxed_powers():
    def fplinq(gains):
        own, x = np.diag(gains), np.ones(len(gains))
        for _ in range(100):
            z = own * x / (1 + gains @ x - own * x)
            y = np.sqrt((1 + z) * own * x) / (1 + gains @ x)
            x = np.minimum(1, (y * np.sqrt((1 + z) * own) / (y**2 @ gains)) ** 2)
        return 2 * y * np.sqrt((1 + z) * own) > y**2 @ gains

    assert (allocate(TEN[:50], "fplinq") == [fplinq(gains) for gains in TEN[:50]]).all()


def test_the_search_is_all_but_exhaustive():
    best = np.array([plain.best_on_off(gains) for gains in TEN[:150]])
    found = sum_rate(TEN[:150], "on-off-search")
    assert (found <= best + 1e-9).all() and found.mean() > 0.999 * best.mean()


def test_water_filling_meets_the_closed_form_and_the_others_come_close():
    own = TEN[:500, 0]
    gains = own[..., None] * np.eye(10)
    floors = np.sort(1 / own.ravel())
    levels = (500 * 10 + floors.cumsum()) / np.arange(1, floors.size + 1)
    exact = np.maximum(levels[levels > floors][-1] - 1 / own, 0)
    assert allocate(gains, "water-filling", 1, 10, budget=10) == pytest.approx(exact, abs=2e-3)
    for policy in ("wmmse", "learned"):
        reached = sum_rate(gains, policy, max_power=10, budget=10).mean()
        assert reached == pytest.approx(plain.rates(gains, exact).sum(-1).mean(), rel=0.01)


@pytest.mark.parametrize("policy", [*UNSCALED, "equal"])
def test_every_policy_spends_the_budget(policy):
    powers = allocate(TEN[:2000], policy, max_power=10, budget=15)
    assert powers.min() >= 0 and powers.max() <= 10
    assert powers.sum(-1).mean() == pytest.approx(15, rel=0.01)


@pytest.mark.parametrize("policy", UNSCALED)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_only_the_snr_matters(policy, dtype):
    tiny = allocate((1e-12 * TEN[:50]).astype(dtype), policy, 1e-13)
    assert tiny == pytest.approx(allocate(TEN[:50], policy, 0.1), abs=1e-3)
    assert 4 * tiny == pytest.approx(allocate(TEN[:50], policy, 0.4, 4), abs=4e-3)


def test_each_link_may_have_its_own_noise_and_peak():
    noise, peak = np.linspace(0.1, 2, 10), np.linspace(3, 1, 10)
    scaled = TEN[:50] * peak / noise[:, None]
    assert allocate(TEN[:50], "wmmse", noise, peak) == pytest.approx(
        peak * allocate(scaled, "wmmse"), abs=1e-3
    )


def test_relabelling_the_links_relabels_the_powers():
    order = np.random.default_rng(0).permutation(10)
    shuffled = allocate(TEN[:50][:, order][:, :, order])
    assert shuffled == pytest.approx(allocate(TEN[:50])[:, order], abs=1e-3)


@pytest.mark.parametrize("policy", UNSCALED)
def test_extreme_gains_give_sensible_powers(policy):
    levels = np.array([0, 1e-30, 1e-9, 1e-4, 1e6, 1e13])[:, None, None, None]
    gains = levels * TEN[:20]
    powers = allocate(gains, policy)
    assert powers.shape == (6, 20, 10) and powers.min() >= 0 and powers.max() <= 1
    reached = plain.rates(gains, powers).sum(-1).mean(1)
    at_full = plain.rates(gains, np.ones(10)).sum(-1).mean(1)
    assert (reached[2:] >= 0.98 * at_full[2:]).all()


def test_a_batch_s_size_changes_neither_the_powers_nor_the_program():
    whole, single = allocate(TEN), allocate(TEN[0])
    compiled = decide._cache_size()
    assert type(single) is np.ndarray and single == pytest.approx(whole[0], abs=1e-3)
    for count in (0, 3, 7, 513, 1100):
        assert allocate(TEN[:count]) == pytest.approx(whole[:count], abs=1e-3)
    assert decide._cache_size() == compiled


def test_one_link_alone_transmits():
    assert allocate([[2]], max_power=3).tolist() == [3]


def test_a_function_is_a_policy():
    def strongest(view):
        return view.snr.diagonal() == view.snr.diagonal().max()

    assert allocate(np.diag([1, 3, 2]), strongest, max_power=2).tolist() == [0, 2, 0]
    with pytest.warns(UserWarning, match="add up to 2 on average, against 1.5"):
        allocate(np.diag([1, 3, 2]), strongest, max_power=2, budget=1.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gains": [[1, -1], [0, 1]]}, r"gains\[0, 1\] is negative"),
        ({"gains": [[1, 0], [np.nan, 1]]}, r"gains\[1, 0\] is NaN"),
        ({"gains": [[np.inf]]}, "infinite"),
        ({"gains": np.ones((2, 3))}, "square"),
        ({"gains": np.ones((2, 2, 5))}, "moveaxis"),
        ({"gains": [1, 2]}, "square"),
        ({"gains": [[1, 2], [3]]}, "differ in length"),
        ({"gains": [[1j]]}, r"abs\(h\)"),
        ({"gains": [["a"]]}, "numbers"),
        ({"gains": np.ones((1001, 1001))}, "1,000 links"),
        ({"noise": 1e-20}, "200 dB"),
        ({"gains": 4e-10 * np.eye(2)}, "-94 dB at best.* Give noise"),
        ({"noise": 0}, "noise must be finite and above zero"),
        ({"max_power": [1, 2, 3]}, "broadcasts to"),
        ({"weights": -1}, "zero or more"),
        ({"budget": [1, 2]}, "budget must be a real number"),
        ({"policy": "wmse"}, "Did you mean 'wmmse'"),
        ({"policy": "full", "price": 1}, "takes no price"),
    ],
)
def test_bad_input_is_told_plainly(arguments, message):
    with pytest.raises(ranlab.InputError, match=message):
        allocate(**{"gains": np.eye(2)} | arguments)


def test_rates_are_the_textbook_ones_in_any_unit_and_shape():
    gains = 1e-9 * plain.rayleigh(6, 4)
    powers = np.random.default_rng(0).uniform(0, 0.2, (6, 4))
    expected = plain.rates(gains, powers, 1e-13)
    found = ranlab.power.rates(gains.reshape(2, 3, 4, 4), powers.reshape(2, 3, 4), 1e-13)
    np.testing.assert_allclose(found, expected.reshape(2, 3, 4), rtol=1e-5)
    np.testing.assert_allclose(
        ranlab.power.rates(gains[0], 0.2, 1e-13),
        plain.rates(gains[0], np.full(4, 0.2), 1e-13),
        1e-5,
    )


def test_weak_gains_need_their_noise_to_be_stated(tmp_path):
    gains = 1e-9 * plain.rayleigh(6, 4)
    assert allocate(gains, "full", noise=1.0).all()
    with pytest.raises(ranlab.InputError, match="Give noise"):
        ranlab.power.rates(gains, 0.2)
    np.save(tmp_path / "gains.npy", gains)
    channel = {"model": "file", "path": str(tmp_path / "gains.npy")}
    with pytest.raises(ranlab.InputError, match="Give noise"):
        ranlab.compare("interference-channel", overrides={"channel": channel})
    with pytest.raises(ranlab.InputError, match="is data, and not a scenario"):
        ranlab.compare(tmp_path / "gains.npy")
