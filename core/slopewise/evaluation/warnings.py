"""What a run's scores say against trusting its map, in plain words."""

from collections.abc import Sequence

from slopewise.evaluation.periods import LatestPeriodScore, PeriodScore
from slopewise.evaluation.scores import Scores
from slopewise.text import join_names

_WEAK = 0.6  # a capture below this is little better than the 0.5 of chance
_WIDE_GAP = 0.15


def score_warnings(
    scores: Scores, periods: Sequence[PeriodScore], scheme: str, has_unequal_units: bool
) -> list[str]:
    held_out, fitted, found = scores.held_out, scores.fitted, []
    if (held_out.capture_interval if has_unequal_units else held_out.auc_interval)[0] <= 0.5:
        found.append(
            "On held-out ground this model is not clearly better than chance. Do not zone by its map."
        )
    elif held_out.capture < _WEAK:
        found.append(
            f"This model ranks held-out ground only weakly (capture {held_out.capture:.2f}, where chance is 0.50). "
            "Its zones say little."
        )
    if scheme == "temporal" and (held_out.auc < _WEAK or fitted.auc - held_out.auc > _WIDE_GAP):
        found.append(
            f"The two periods disagree: the model fits the earlier landslides with an AUC of {fitted.auc:.2f}, but "
            f"scores {held_out.auc:.2f} on the later ones. They may have had different triggers, or have been "
            "mapped in different areas."
        )
    elif weak := [one for one in periods if one.capture < held_out.capture - _WIDE_GAP]:
        found.append(
            f"The periods disagree: the landslides of {join_names(one.period for one in weak)} are predicted far worse "
            f"than the rest (a score of {join_names(f'{one.capture:.2f}' for one in weak)}, against "
            f"{held_out.capture:.2f} overall, where 0.5 is guessing). The map describes the other periods."
        )
    if scheme in ("random", "holdout"):
        found.append(
            "The held-out samples were picked at random, so the model had seen their neighbours. Every held-out "
            "score and share of landslides flatters it."
        )
    return found


def latest_period_warnings(latest: LatestPeriodScore | None, has_unequal_units: bool) -> list[str]:
    """Warn if a model of the earlier landslides did little better than chance on the latest ones."""
    if latest is None:
        return []
    ranking = latest.ranking
    score, (low, _) = (
        (ranking.capture, ranking.capture_interval)
        if has_unequal_units
        else (ranking.auc, ranking.auc_interval)
    )
    if score >= _WEAK and low > 0.5:
        return []
    return [
        f"Trained on the landslides from before {latest.start}, this model scores only {score:.2f} on the later "
        "ones, which is not clearly useful (0.50 is guessing). Its map may not hold for the next event."
    ]
