"""Testing a model on the latest landslides, after training it on the earlier ones alone."""

from dataclasses import dataclass

import numpy as np
import torch

from slopewise.evaluation.metrics import bootstrap_metrics
from slopewise.evaluation.periods import LatestPeriodScore
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.scores import compute_ranking_scores
from slopewise.pipelines.fitting import fit_pipelines, predict_rows
from slopewise.progress import ProgressEvent, Reporter
from slopewise.sampling.settings import ValidationSettings
from slopewise.study.folder import Study
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.prepare.model_inputs import entry_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare

_STAGE = "Testing on the latest landslides"


@dataclass
class LatestPeriodTest:
    """The test of a study's models on its landslides from the year or month `start` on.

    The study is prepared again under temporal validation, so that those landslides shape nothing that is trained on.
    """

    study: Study
    start: str
    _prepared: Prepared | None = None

    def score(self, entry: ModelEntry, device: torch.device, report: Reporter) -> LatestPeriodScore:
        """Train one model on the earlier landslides, and score it on the later ones."""

        def progress(event: ProgressEvent) -> None:
            # The loss values are dropped, or they would be drawn as the run's own curves.
            report(ProgressEvent(_STAGE, event.fraction))

        prepared = entry_inputs(self._prepare(lambda event: progress(ProgressEvent(_STAGE, 0.0))), entry)
        samples, folds = prepared.scored_samples, prepared.scored_study.folds
        later = samples.scorable
        _, [[pipeline]] = fit_pipelines(
            [prepared.recipe(entry)],
            samples,
            [~later],
            seed=self.study.settings.seed,
            device=device,
            report=progress,
        )
        scores = np.full(len(samples), np.nan, np.float32)
        scores[later] = predict_rows(pipeline, samples, np.flatnonzero(later), device)
        held_out = Predictions.held_out(scores, np.array([0.5]), samples, folds)  # no threshold is reported
        trained_on, tested_on = (round(samples.landslides[rows].sum()) for rows in (~later, samples.scored))
        return LatestPeriodScore(
            self.start, trained_on, tested_on, compute_ranking_scores(held_out, bootstrap_metrics(held_out))
        )

    def _prepare(self, report: Reporter) -> Prepared:
        """Prepare the study under temporal validation, once for all models."""
        if self._prepared is None:
            validation = ValidationSettings(scheme="temporal", date=np.datetime64(self.start, "D").item())
            study = self.study.changed(validation=validation, test_inventory=None, test_area=None)
            self._prepared = prepare(study, report)
        return self._prepared
