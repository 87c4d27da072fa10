import backtester
from tests.builders import at, dataset, match, quote

WIN, LOSS = (1, 0), (0, 1)


def daily(scores, prices=None, **columns):
    """A match a day, with the home side at these prices and forecast at 60%."""
    return dataset(
        *(
            match(
                score, at("15:00", day), [quote("home", price, at("14:00", day))], (0.6, 0.2, 0.2), **columns
            )
            for day, (score, price) in enumerate(zip(scores, prices or [2.0] * len(scores), strict=True))
        )
    )


def summary_of(data, strategy="flat:stake=10", **options):
    return backtester.run(data, forecasts="given", strategy=strategy, **options).summary
