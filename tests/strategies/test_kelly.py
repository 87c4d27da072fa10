import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize, minimize_scalar

from backtester import InputError, Strategy, kelly_stakes, run
from tests.builders import FixedGrid, at, book, dataset, match, quote

seeds = st.integers(0, 2**32)
FAMILY = ["kelly", "kelly-best-edge", "kelly-shrunk", "kelly-slate", "kelly-drawdown"]


def shares(strategy, *matches, **options):
    bets = run(dataset(*matches), forecasts="given", strategy=strategy, screen=False, **options).bets
    return {(row["match_id"], row["selection"]): row["stake"] / 100 for row in bets.iter_rows(named=True)}


def by_selection(strategy, forecast, quotes, **options):
    found = shares(strategy, match(quotes=quotes, forecast=forecast), **options)
    return {selection: share for (_, selection), share in found.items()}


def scipy_optimum(growth, count, caps=None, risks=None, constraints=()):
    """The best of a general solver's runs from two starts."""
    risks = np.ones(count) if risks is None else risks
    limits = [{"type": "ineq", "fun": lambda x: 1 - 1e-9 - risks @ x}, *constraints]
    bounds = [(0, cap) for cap in caps or [1] * count]
    runs = [
        minimize(
            lambda x: -growth(x),
            np.full(count, start),
            method="SLSQP",
            bounds=bounds,
            constraints=limits,
            tol=1e-13,
        )
        for start in (0.0, 0.002)
    ]
    return max(-each.fun for each in runs if all(limit["fun"](each.x) > -1e-7 for limit in limits))


def log_mean(probabilities, wealth):
    return probabilities @ np.log(np.maximum(wealth, 1e-300))


@pytest.mark.parametrize("name", ["kelly", "kelly-slate"])
def test_the_draw_is_backed_at_a_negative_edge(name):
    stakes = by_selection(f"{name}:fraction=1", (0.5, 0.3, 0.2), book(2.4, 3.2, 3.2))
    assert stakes == pytest.approx({"home": 0.19231, "draw": 0.06923}, abs=5e-6)


def test_best_edge_backs_one_selection():
    stakes = by_selection("kelly-best-edge:fraction=1", (0.5, 0.3, 0.2), book(2.4, 3.2, 3.2))
    assert stakes == pytest.approx({"home": 0.14286}, abs=5e-6)


@pytest.mark.parametrize("name", ["kelly", "kelly-best-edge", "kelly-slate"])
@pytest.mark.parametrize(
    ("chance", "options", "share"),
    [
        (0.8, {}, 0.6),
        (0.55, {"commission": 0.05}, 0.07632),
        (0.6, {"tax": 0.05}, 0.15 / (0.95 * 1.05)),
        (0.6, {"haircut": 0.2}, 0.1),
    ],
)
def test_a_single_bet_has_no_hidden_cap_and_knows_its_costs(name, chance, options, share):
    stakes = by_selection(f"{name}:fraction=1", (chance, 0, 1 - chance), [quote("home", 2.0)], **options)
    assert stakes == pytest.approx({"home": share}, abs=5e-6)


@pytest.mark.parametrize("name", ["kelly", "kelly-best-edge", "kelly-slate"])
def test_a_quarter_line(name):
    data = dataset(match(quotes=[quote("over", 2.0, market="total", line=2.25)]))
    model = FixedGrid(chances={(2, 1): 0.5, (1, 1): 0.25, (0, 1): 0.25})
    assert run(data, model, f"{name}:fraction=1", market="total").bets["stake"][0] == pytest.approx(
        15.693, abs=5e-4
    )


def test_two_matches_as_a_slate():
    stakes = shares(
        "kelly-slate:fraction=1", *[match(quotes=[quote("home", 2.0)], forecast=(0.6, 0.2, 0.2))] * 2
    )
    assert list(stakes.values()) == pytest.approx([0.19231] * 2, abs=5e-6)


@pytest.mark.parametrize("strategy", ["kelly-slate:fraction=1", "kelly-drawdown"])
def test_a_sampled_slate_survives_losing_every_bet(strategy):
    lost = [match((0, 1), quotes=[quote("home", 2.0)], forecast=(0.8, 0.1, 0.1))] * 30
    assert 0.5 < sum(shares(strategy, *lost).values()) < 0.9999


def test_a_slate_knows_of_a_bet_that_is_still_open():
    first, second = (
        match(kickoff=at(clock), quotes=[quote("home", 2.0)], forecast=(0.7, 0.2, 0.1))
        for clock in ("15:00", "16:00")
    )
    chances, held, new = (
        np.array([0.49, 0.21, 0.21, 0.09]),
        np.array([0.4, 0.4, -0.4, -0.4]),
        np.array([1, -1, 1, -1]),
    )
    expected = minimize_scalar(
        lambda x: -log_mean(chances, 1 + held + x * new), bounds=(0, 0.6), options={"xatol": 1e-9}
    ).x
    assert list(shares("kelly-slate:fraction=1", first, second).values()) == pytest.approx(
        [0.4, expected], abs=1e-6
    )


def test_a_slate_tops_up_only_when_the_price_improves():
    moves = [
        quote("home", price, at(clock)) for price, clock in ((2.0, "10:00"), (2.0, "11:00"), (2.5, "12:00"))
    ]
    data = dataset(match(quotes=moves, forecast=(0.6, 0.2, 0.2)))
    bets = run(data, forecasts="given", strategy="kelly-slate:fraction=1", bet_at="every-quote").bets
    assert bets.select("price", "stake").rows() == [(2.0, pytest.approx(20)), (2.5, pytest.approx(16))]


def random_book(random, total=None):
    chances = random.dirichlet([3, 3, 3])
    implied = random.dirichlet(12 * chances + 2) * (total or random.uniform(0.95, 1.1))
    return chances, np.maximum(1.01, 1 / implied)


def growth_of(chances, prices):
    return lambda x: log_mean(chances, 1 - x.sum() + x * prices)


@given(seeds)
def test_no_stakes_beat_full_kelly_in_one_market(seed):
    random = np.random.default_rng(seed)
    chances, prices = random_book(random)
    stakes = by_selection("kelly:fraction=1", tuple(chances), book(*prices))
    ours = np.array([stakes.get(name, 0) for name in ("home", "draw", "away")])
    growth = growth_of(chances, prices)
    assert ours == pytest.approx(kelly_stakes(chances, prices))
    assert (
        growth(ours)
        >= max(scipy_optimum(growth, 3), *map(growth, random.dirichlet([1, 1, 1, 5], 200)[:, :3])) - 1e-9
    )


@given(seeds, st.integers(0, 2), st.floats(1, 1.5))
def test_a_better_price_never_lowers_growth(seed, place, factor):
    chances, prices = random_book(np.random.default_rng(seed))
    better = prices * np.where(np.arange(3) == place, factor, 1)
    before, after = (growth_of(chances, each)(kelly_stakes(chances, each)) for each in (prices, better))
    assert after >= before - 1e-12


@pytest.mark.parametrize("name", FAMILY)
@given(seeds, st.floats(0.9, 1))
def test_no_edge_no_stake(name, seed, payout):
    chances = np.random.default_rng(seed).dirichlet([9, 9, 9])
    assert by_selection(name, tuple(chances), book(*payout / chances)) == {}


@given(seeds, st.sampled_from([0.02, 0.05, 0.2]))
def test_kelly_is_exact_under_commission_on_net_winnings(seed, rate):
    chances, prices = random_book(np.random.default_rng(seed), total=1.005)
    stakes = by_selection("kelly:fraction=1", tuple(chances), book(*prices), commission=rate)

    def growth(x):
        net = x * prices - x.sum()
        return log_mean(chances, 1 + net - rate * np.maximum(net, 0))

    ours = growth(np.array([stakes.get(name, 0) for name in ("home", "draw", "away")]))
    assert ours >= scipy_optimum(growth, 3) - 1e-7


def handicap_profit(margin, price):
    """A quarter line as its two halves."""
    halves = [margin - 0.25, margin + 0.25] if margin % 0.5 else [margin]
    return np.mean([price - 1 if each > 0 else -1 if each < 0 else 0 for each in halves])


@pytest.mark.parametrize("name", ["kelly", "kelly-slate"])
@given(seeds, st.sampled_from([None, 3.0]))
def test_several_markets_lays_and_caps_together_match_scipy(name, seed, size):
    random = np.random.default_rng(seed)
    cells = list(itertools.product(range(4), repeat=2))
    chances, price = random.dirichlet([3] * 16), random.uniform(1.7, 3.2, 6)
    bets = [
        (quote("home", price[0], size=size), lambda h, a: price[0] * (h > a) - 1),
        (quote("draw", price[1] + 1.5, side="lay"), lambda h, a: 1 - (price[1] + 1.5) * (h == a)),
        (
            quote("over", price[2], market="total", line=2.75, size=size),
            lambda h, a: handicap_profit(h + a - 2.75, price[2]),
        ),
        (
            quote("away", price[3], market="handicap", line=-0.25),
            lambda h, a: handicap_profit(a - h + 0.25, price[3]),
        ),
        (quote("home", price[4], market="handicap", line=-0.5), lambda h, a: price[4] * (h > a) - 1),
        (quote("yes", price[5], market="both-to-score"), lambda h, a: price[5] * (h > 0 and a > 0) - 1),
    ]
    profits = np.array([[pays(*cell) for _, pays in bets] for cell in cells])
    data = dataset(match(quotes=[each for each, _ in bets]))
    model = FixedGrid(chances=dict(zip(cells, chances, strict=True)))
    result = run(data, model, f"{name}:fraction=1,sides=back+lay", market="1x2,total,handicap,both-to-score")
    staked = dict(result.bets.select("price", "stake").rows())
    ours = np.array([staked.get(each["price"], 0) / 100 for each, _ in bets])
    caps, risks = (
        [(each.get("size") or 100) / 100 for each, _ in bets],
        np.array([1, price[1] + 0.5, 1, 1, 1, 1]),
    )
    theirs = scipy_optimum(lambda x: log_mean(chances, 1 + profits @ x), 6, caps, risks)
    assert log_mean(chances, 1 + profits @ ours) >= theirs - 1e-8
    assert "stake cut to the size on offer" not in result.summary["counts"]


def random_slate(seed, count):
    random = np.random.default_rng(seed)
    books = [random_book(random, total=1.06) for _ in range(count)]
    outcomes = np.array(list(itertools.product(range(3), repeat=count)))
    chances = np.prod([books[place][0][outcomes[:, place]] for place in range(count)], axis=0)
    profits = np.hstack([(outcomes[:, [place]] == range(3)) * books[place][1] - 1 for place in range(count)])

    def stakes_of(strategy):
        found = shares(
            strategy, *(match(quotes=book(*prices), forecast=tuple(each)) for each, prices in books)
        )
        return np.array(
            [found.get((f"m{place}", name), 0) for place in range(count) for name in ("home", "draw", "away")]
        )

    return chances, profits, stakes_of


@given(seeds, st.integers(1, 4))
def test_a_slate_matches_scipy(seed, count):
    chances, profits, stakes_of = random_slate(seed, count)
    theirs = scipy_optimum(lambda x: log_mean(chances, 1 + profits @ x), 3 * count)
    assert log_mean(chances, 1 + profits @ stakes_of("kelly-slate:fraction=1")) >= theirs - 1e-7


@pytest.mark.parametrize("seed", range(3))
def test_a_sampled_slate_loses_little_to_the_exact_one(seed):
    chances, profits, stakes_of = random_slate(seed, 9)
    sampled, exact = (
        log_mean(chances, 1 + profits @ stakes_of(f"kelly-slate:fraction=0.5,scenarios={count}"))
        for count in (2187, 3**9)
    )
    assert sampled == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize(("floor", "chance"), [(0.7, 0.1), (0.5, 0.4), (0.2, 0.5), (0.9, 0.05)])
@given(seeds, st.integers(1, 3))
def test_the_drawdown_rule_matches_scipy(floor, chance, seed, count):
    chances, profits, stakes_of = random_slate(seed, count)

    def slack(x):
        return -np.log(chances @ np.maximum(1 + profits @ x, 1e-3) ** -(np.log(chance) / np.log(floor)))

    ours = stakes_of(f"kelly-drawdown:floor={floor},chance={chance}")
    theirs = scipy_optimum(
        lambda x: log_mean(chances, 1 + profits @ x), 3 * count, constraints=[{"type": "ineq", "fun": slack}]
    )
    assert slack(ours) >= -1e-9
    assert log_mean(chances, 1 + profits @ ours) >= theirs - 1e-6


@given(seeds, st.floats(0, 1))
def test_shrinking_toward_the_market_is_kelly_on_the_blend(seed, weight):
    chances, prices = random_book(np.random.default_rng(seed), total=1.03)
    blend = weight * chances + (1 - weight) / prices / (1 / prices).sum()
    stakes = by_selection(
        f"kelly-shrunk:fraction=1,weight={weight}", tuple(chances), book(*prices), devig="proportional"
    )
    assert [stakes.get(name, 0) for name in ("home", "draw", "away")] == pytest.approx(
        kelly_stakes(blend, prices), abs=1e-7
    )


def test_shrinking_by_variance_follows_baker_and_mchale():
    stakes = by_selection(
        "kelly-shrunk:fraction=1,by=variance,sd=0.05", (0.6, 0.2, 0.2), [quote("home", 2.0)]
    )
    assert stakes == pytest.approx({"home": 0.2 * 0.2**2 / (0.2**2 + (2 * 0.05) ** 2)})
    with pytest.raises(InputError, match="own uncertainty"):
        by_selection("kelly-shrunk:by=variance", (0.6, 0.2, 0.2), [quote("home", 2.0)])


def test_a_market_gives_its_payoffs_to_a_plain_rule():
    seen = []

    class Look(Strategy):
        def stakes(self, market, account):
            seen.extend(each.tolist() for each in market.payoffs())

    shares(
        Look(), match(quotes=[quote("home", 3.0), quote("home", 4.0, side="lay")], forecast=(0.5, 0.25, 0.25))
    )
    assert seen == [[0.5, 0.5], [[2, -3], [-1, 1]]]
