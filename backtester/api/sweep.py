"""`sweep`: grids of parameters, judged by walking forward."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Unpack

from backtester.api.arguments import as_whole
from backtester.api.subjects import DEFAULT_STRATEGY, default_model, listed, load_for, with_forecasts
from backtester.evaluation.intervals import MOST_BLOCKS
from backtester.evaluation.selection import block_ends
from backtester.models.base import as_model
from backtester.plugin import PluginError
from backtester.replay.engine import Replay
from backtester.replay.reuse import replay_of
from backtester.reporting.terminal import progress, show
from backtester.settings import Options, Settings, resolve
from backtester.staking.base import as_strategy
from backtester.sweeps.checkpoint import Checkpoint
from backtester.sweeps.crew import Crew
from backtester.sweeps.grids import check_size, expand
from backtester.sweeps.job import Job, Source, Worker, families
from backtester.sweeps.result import Sweep
from backtester.sweeps.runner import Runner
from backtester.sweeps.standings import CRITERIA, Standings
from backtester.sweeps.summary import summarise
from backtester.sweeps.walk_forward import period_starts, walk_forward
from odds_data.errors import InputError, unknown_name
from odds_data.reading import Reading

PERIODS, MOST_JOBS = 10, 1024


def sweep(
    data: Any = None,
    model: Any = None,
    strategy: Any = None,
    forecasts: Any = None,
    periods: int | None = None,
    choose_by: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: bool | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Replay every pairing of the models' and the strategies' grids, such as `"kelly:fraction=0.1..1/10"`.

    The matches are cut into `periods`, and each after the first is bet by the variant that then led on
    `choose_by`: growth, sharpe or log-loss. The work runs in `jobs` processes (default: one a core), or on
    the Dask `scheduler` at that address. An interrupted sweep carries on, unless `resume` is false.
    """
    subjects = {"data": data, "model": model, "strategy": strategy, "forecasts": forecasts}
    settings, loading, own = resolve(
        options,
        **subjects,
        periods=periods,
        choose_by=choose_by,
        jobs=jobs,
        scheduler=scheduler,
        resume=resume,
    )
    periods = as_whole("periods", own["periods"], 2, MOST_BLOCKS) or PERIODS
    jobs, choose_by = as_whole("jobs", own["jobs"], 1, MOST_JOBS), own["choose_by"] or CRITERIA[0]
    if choose_by not in CRITERIA:
        raise unknown_name("criterion", str(choose_by), CRITERIA)
    models, given = expand(listed(own["model"])), listed(own["forecasts"])
    strategies = expand(listed(own["strategy"]) or [DEFAULT_STRATEGY])
    check_size(variants := max(1, len(models) + len(given)) * len(strategies))
    for spec in models:
        as_model(spec)  # A bad value at the end of a grid should not wait for the rest.
    with closing(Crew(jobs, own["scheduler"], variants)) as crew:
        kin = families(map(as_strategy, strategies))
        sources = _sources(own["data"], models, given, settings, loading)
        replay = _common_replay(sources, settings)
        ends = block_ends(replay.tape, replay.dataset.matches["in_scope"].to_numpy())
        job = Job(settings, sources, strategies, kin, ends, period_starts(replay, periods))
        standings, checkpoint = Standings(job, choose_by), Checkpoint(job)
        resumed = _resume(standings, checkpoint, own["resume"] is not False)
        runner = Runner(Worker(job), standings, checkpoint, crew)
        try:
            with progress(f"{job.variants:,} variants", job.variants) as advance:
                advance(resumed)
                runner.finish(advance)
        except PluginError:
            checkpoint.clear()  # Whatever mends the plug-in may change its earlier rows too.
            raise
        run, table = walk_forward(replay, job, standings.leaders, runner.forecasts)
    grids = {
        kind: [_label(each) for each in listed(own[kind])] for kind in ("model", "strategy", "forecasts")
    }
    choices = Reading.of(loading).as_config() | grids | {"periods": periods, "choose_by": choose_by}
    result = summarise(job, standings, run, table, choices)
    checkpoint.clear()
    return result


def _resume(standings: Standings, checkpoint: Checkpoint, wanted: bool) -> int:
    """Returns how many variants are already done."""
    checkpoint.prune_others()
    if not wanted:
        checkpoint.clear()
    for batch in checkpoint.batches():
        standings.add(batch)
    if done := len(standings.figures):
        total = len(standings.done)
        show(f"Resuming with {done:,} of {total:,} variants done. --no-resume starts over.", error=True)
    return done


def _sources(
    data: Any, models: list[Any], forecasts: list[Any], settings: Settings, loading: Mapping[str, Any]
) -> list[Source]:
    dataset = load_for(data, settings, loading)
    sources = [Source(dataset, model) for model in models or ([] if forecasts else [default_model(dataset)])]
    carried = (with_forecasts(dataset, source, loading) for source in forecasts)
    return sources + [Source(carrying, None, name) for carrying, name in carried]


def _common_replay(sources: Sequence[Source], settings: Settings) -> Replay:
    """One account can pass from variant to variant only if they all decide at the same moments."""
    distinct = dict.fromkeys((source.dataset, source.forecasts) for source in sources)
    replays = [replay_of(dataset, settings, name) for dataset, name in distinct]
    if len({replay.at_latest_price for replay in replays}) > 1:
        raise InputError(
            "Forecasts with no time are bet at the latest price, and the other variants earlier, but a sweep "
            "needs one moment for all. Give --bet-at, such as --bet-at close."
        )
    return max(replays, key=lambda replay: replay.undated_forecasts)


def _label(grid: Any) -> str:
    if isinstance(grid, str | Path | Mapping):
        return str(grid)
    return grid.__name__ if isinstance(grid, type) else getattr(grid, "spec", type(grid).__name__)
