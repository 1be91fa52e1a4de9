"""Warnings about a run's map that follow from its scores.

Planners read these, so each says first what it means for the map, and then gives its figures with what they measure.
"""

from collections.abc import Sequence

from slopewise.evaluation.periods import UNDATED, LatestPeriodScore, PeriodScore
from slopewise.evaluation.scores import Scores
from slopewise.text import join_with_and

_WEAK = 0.6  # an AUC or a capture below this is little better than the 0.5 of guessing
_WIDE_GAP = 0.15


def score_warnings(
    scores: Scores, periods: Sequence[PeriodScore], scheme: str, has_unequal_units: bool
) -> list[str]:
    """Warn of weak held-out scores, of periods that the model predicts badly, and of a split that flatters it."""
    held_out, fitted, warnings = scores.held_out, scores.fitted, []
    if (held_out.capture_interval if has_unequal_units else held_out.auc_interval)[0] <= 0.5:
        warnings.append(
            "Do not zone land by this map. On ground that the model had not seen, it was not clearly better than "
            "guessing."
        )
    elif held_out.capture < _WEAK:
        warnings.append(
            "This map says little about where landslides happen. It ranks a landslide that the model had not seen "
            f"above only {held_out.capture:.0%} of the ground, on average, where guessing gives 50%."
        )
    if scheme == "temporal" and (held_out.auc < _WEAK or fitted.auc - held_out.auc > _WIDE_GAP):
        warnings.append(
            "This is a map of the earlier landslides, and it says less about the later ones. The two may have had "
            "different triggers, or have been mapped in different areas. An earlier landslide ranks above a place "
            f"without one {fitted.auc:.0%} of the time, and a later one {held_out.auc:.0%} of the time, where "
            "guessing gives 50%."
        )
    elif weak := [one for one in periods if one.capture < held_out.capture - _WIDE_GAP]:
        warnings.append(_weak_periods_warning(weak, held_out.capture))
    if scheme in ("random", "holdout"):
        warnings.append(
            "This map is probably less accurate than its scores and shares of landslides suggest. The samples that "
            "test it were chosen at random, so the model had already learnt from their close neighbours."
        )
    return warnings


def _weak_periods_warning(weak: Sequence[PeriodScore], overall_capture: float) -> str:
    captures = {"unknown date" if one.period == UNDATED else one.period: one.capture for one in weak}
    figures = join_with_and(f"one of {period} above only {share:.0%}" for period, share in captures.items())
    return (
        f"This map says less about landslides like those of {join_with_and(captures)}, which may have had another "
        f"trigger than the rest. On average it ranks a landslide above {overall_capture:.0%} of the ground, but "
        f"{figures}. Guessing gives 50%."
    )


def latest_period_warnings(latest: LatestPeriodScore | None, has_unequal_units: bool) -> list[str]:
    """Warn if a model of the earlier landslides did little better than guessing on the latest ones."""
    if latest is None:
        return []
    ranking = latest.ranking
    if has_unequal_units:
        score, (low, _) = ranking.capture, ranking.capture_interval
        measured = f"above {score:.0%} of the ground, on average"
    else:
        score, (low, _) = ranking.auc, ranking.auc_interval
        measured = f"above a place without one {score:.0%} of the time"
    if score >= _WEAK and low > 0.5:
        return []
    limit = "which is little or no better than" if score < _WEAK else "which is too uncertain to tell from"
    return [
        f"This map may not hold for the next event. A model trained only on the landslides from before {latest.start} "
        f"ranked a later landslide {measured}, {limit} the 50% of guessing."
    ]
