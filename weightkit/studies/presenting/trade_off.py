"""A point for each method under two scorers: the points, and what they show in words."""

from collections.abc import Sequence

import attrs
import pandas as pd

from weightkit.reporting.wording import listed
from weightkit.studies.planning.records import Method
from weightkit.studies.statistics.across_tasks import AcrossTasks
from weightkit.studies.statistics.analysis import Analysis
from weightkit.studies.statistics.trade_off import front

_MOST_NAMES = 6
_ROLES = ("baseline", "model", "variant")


@attrs.frozen(eq=False)
class TradeOff:
    """Each method's result (rows) under each of several scorers (columns).

    Attributes
    ----------
    values : DataFrame
        Mean scores, or with `is_ranks` mean ranks. Of methods that tie, the one to name comes first.
    margins : DataFrame
        Half the width of each 95% interval; NaN where there is none.
    """

    values: pd.DataFrame
    margins: pd.DataFrame
    methods: dict[str, Method]
    is_ranks: bool = False

    @property
    def front(self) -> list[str]:
        """The methods that no other beats, from the best under the first scorer to the worst."""
        merits = -self.values if self.is_ranks else self.values
        return sorted(front(merits), key=lambda name: -merits.iloc[:, 0][name])


def of_task(by_scorer: Sequence[Analysis]) -> TradeOff:
    """Return the mean scores of one task, from its analysis under each scorer."""
    methods = _in_order_of_naming(by_scorer[0].plan.methods)
    summaries = {each.plan.scoring: each.summary.loc[list(methods)] for each in by_scorer}
    return TradeOff(
        values=pd.DataFrame({name: each["score"] for name, each in summaries.items()}),
        margins=pd.DataFrame({name: each["high"] - each["score"] for name, each in summaries.items()}),
        methods=methods,
    )


def of_tasks(by_scorer: dict[str, AcrossTasks]) -> TradeOff:
    """Return the mean ranks over many tasks, whose scores need not share a scale."""
    methods = _in_order_of_naming(list(next(iter(by_scorer.values())).methods.values()))
    ranks = pd.DataFrame({name: each.ranks.reindex(list(methods)) for name, each in by_scorer.items()})
    return TradeOff(ranks, ranks * float("nan"), methods, is_ranks=True)


def in_words(trade_off: TradeOff) -> list[str]:
    """Return a sentence on which methods are worth choosing between; none if every fit failed."""
    names = [f"'{name}'" for name in trade_off.front]
    scorers = listed(trade_off.values.columns)
    measure = "mean rank" if trade_off.is_ranks else "mean"
    if len(names) == 1:
        return [f"{names[0]} has the best {measure} in {scorers} alike, so the scorers show no trade-off."]
    if not names:
        return []
    unbeaten = listed(names, most=_MOST_NAMES)
    choice = f"By the {measure}s, {scorers} trade off, and the choice is between {unbeaten}"
    if len(names) == len(trade_off.values):
        return [f"{choice}."]
    return [f"{choice}: each other method is matched or beaten in every score."]


def _in_order_of_naming(methods: Sequence[Method]) -> dict[str, Method]:
    ordered = sorted(methods, key=lambda each: (_ROLES.index(each.role), each.complexity))
    return {each.name: each for each in ordered}
