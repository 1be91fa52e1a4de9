"""The stored result of comparing slope-unit scales."""

from dataclasses import replace

import pandas as pd
from pydantic import BaseModel

from slopewise.evaluation.scores import Ranking
from slopewise.geodata.cache import replacing
from slopewise.study.folder import Study
from slopewise.study.settings import FORMAT

_FILE = "scale_trials.json"


class ScaleTrial(BaseModel):
    threshold_m2: float
    units: int
    ranking: Ranking


class ScaleTrials(BaseModel):
    format: int = FORMAT
    basis: str
    model: str
    trials: list[ScaleTrial]
    refusals: list[str]

    def table(self) -> pd.DataFrame:
        """Ranked by capture. Larger units hold more landslides by size alone, so their AUCs cannot be compared."""
        table = pd.DataFrame(
            {
                "threshold_m2": trial.threshold_m2,
                "units": trial.units,
                "capture": trial.ranking.capture,
                "capture_low": trial.ranking.capture_interval[0],
                "capture_high": trial.ranking.capture_interval[1],
                "auc": trial.ranking.auc,
            }
            for trial in self.trials
        )
        return table.assign(rank=table["capture"].rank(ascending=False, method="min").astype(int))


def trials_basis(study: Study) -> str:
    """The study's basis apart from its scale, so that adopting a scale does not outdate the comparison."""
    return study.changed(
        units=replace(study.settings.units, kind="slope_units", threshold_m2=None, count=None)
    ).basis()


def save_trials(study: Study, trials: ScaleTrials) -> None:
    with replacing(study.results / _FILE) as scratch:
        scratch.write_text(trials.model_dump_json(), "utf-8")


def current_trials(study: Study) -> ScaleTrials | None:
    path = study.results / _FILE
    trials = ScaleTrials.model_validate_json(path.read_bytes()) if path.exists() else None
    return trials if trials and trials.basis == trials_basis(study) else None
