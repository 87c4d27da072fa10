"""`audit`: check that a model and a strategy cannot see the future."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

from rich.console import RenderableType

from backtester.api.arguments import as_whole
from backtester.api.subjects import (
    DEFAULT_STRATEGY,
    default_model,
    listed,
    load_for,
    named_first,
    with_forecasts,
)
from backtester.evaluation.audit import Auditor, Finding
from backtester.models.base import as_model
from backtester.reporting.runs import data_label
from backtester.reporting.terminal import as_plain_text, text
from backtester.settings import Options, resolve
from backtester.staking.base import as_strategy
from odds_data import InputError

USUAL_CUTS, MOST_CUTS = 6, 1000
_STYLES = {"passed": "green", "failed": "bold red", "warning": "yellow", "skipped": "dim"}


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    subjects: dict[str, Any]
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.status != "failed" for finding in self.findings)

    @property
    def summary(self) -> dict[str, Any]:
        return self.subjects | {"passed": self.passed, "checks": [each._asdict() for each in self.findings]}

    def view(self) -> list[RenderableType]:
        heading = "Audit of {model} with {strategy}".format(**self.subjects)
        parts: list[RenderableType] = [text(f"{heading} on {data_label(self.subjects)}", "bold")]
        for check, status, detail in self.findings:
            parts += [text(f"{status:8} {check}", _STYLES[status])]
            parts += [f"{'':9}{line}" for line in detail.splitlines()]
        verdict = "No leak was found. That does not rule out hindsight in a model's design or its parameters."
        if not self.passed:
            verdict = "The audit failed: do not trust this backtest."
        elif any(finding.status == "warning" for finding in self.findings):
            verdict = "No check failed, but explain each warning before you trust this backtest."
        return [*parts, text(verdict, "bold")]

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return as_plain_text(self.view())


def audit(
    data: Any = None,
    model: Any = None,
    strategy: Any = None,
    forecasts: Any = None,
    *,
    cuts: int | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Unpack[Options],
) -> Audit:
    """Replay what `run` would, with the future rewritten at `cuts` moments, and check the figures' sense.

    `progress` is told the share of the work in each replay.
    """
    settings, loading, own = resolve(options, data=data, model=model, strategy=strategy, forecasts=forecasts)
    own = named_first(own, model, forecasts)
    models, sources, strategies = (listed(own[name]) for name in ("model", "forecasts", "strategy"))
    if len(models + sources) > 1 or len(strategies) > 1:
        raise InputError("audit takes one model, or one set of forecasts, and one strategy.")
    cuts = as_whole("cuts", cuts, 1, MOST_CUTS) or USUAL_CUTS
    rule = as_strategy(strategies[0] if strategies else DEFAULT_STRATEGY)
    dataset, rater, name = load_for(own["data"], settings, loading), None, None
    if sources:
        dataset, name = with_forecasts(dataset, sources[0], loading)
    else:
        rater = as_model(models[0] if models else default_model(dataset))
    auditor = Auditor(dataset, settings, rater, name, rule, cuts, progress or (lambda share: None))
    findings = auditor.findings()
    return Audit(
        {key: auditor.usual.figures[key] for key in ("data", "simulated", "model", "strategy")}, findings
    )
