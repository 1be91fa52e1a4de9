"""The default model beside others on the real studies: python -m benchmarks.ensemble

All models of a study share each seed's folds and held-out samples. The lead is over the best peer, which is picked
by its held-out score, study by study. That favours the peers. There are three tables:

regions       Slopewise's own logistic, forest and boosting, with their defaults, on held-out regions.
later         The same models, trained on the earlier landslides and scored on the later ones.
scikit-learn  Models trained as a usual study would: on fewer factors, with one non-landslide per landslide.
"""

import argparse
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.common import REAL_DATA
from slopewise.arrays import Floats
from slopewise.evaluation.metrics import BootstrapEstimate, bootstrap_metrics
from slopewise.evaluation.predictions import Predictions
from slopewise.pipelines.fitting import fit_pipelines, fit_recipe_encoder, make_training_set, predict_rows
from slopewise.sampling.draw import sample_training_rows
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.study.settings.models import ModelEntry
from slopewise.study.settings.study import StudySettings
from slopewise.workflow.prepare.model_inputs import entry_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare

CPU = torch.device("cpu")
PEERS = ("logistic", "forest", "boosting")
UNDISCOUNTED = "ensemble, clusters not discounted"
ENTRIES = {
    "ensemble": ModelEntry(model="ensemble"),
    UNDISCOUNTED: ModelEntry.model_validate({"model": "ensemble", "discount_clusters": False}),
    **{peer: ModelEntry(model=peer) for peer in PEERS},
}
# The discounting of clusters was designed without a look at these. Keep it so: tune on the others.
NOT_TUNED_ON = ("Iguaná", "Hungary", "Vaud", "Nagaland")
TARGET_LEAD = 0.03
BEYOND_USUAL = {"tpi", "relief", "drainage_distance", "height_above_drainage"}
SCIKIT_LEARN: dict[str, Callable[[int], Any]] = {
    "logistic": lambda seed: LogisticRegression(max_iter=1000),
    "forest": lambda seed: RandomForestClassifier(200, min_samples_leaf=3, n_jobs=-1, random_state=seed),
    "boosting": lambda seed: HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_iter=150,
        max_depth=4,
        max_features=0.3,
        l2_regularization=10,
        random_state=seed,
    ),
}

Models = Callable[[Prepared], dict[str, Predictions]]


def real_studies() -> dict[str, Study]:
    """Return the real studies, by their names in the tables."""

    def study(folder: str, **settings: Any) -> Study:
        return Study(REAL_DATA / folder / "study.toml", StudySettings.model_validate(settings))

    balakot, ecuador = Study.open(REAL_DATA / "balakot"), Study.open(REAL_DATA / "ecuador")
    return {
        "Balakot": balakot,
        "Ecuador": ecuador,
        "Iguaná": Study.open(REAL_DATA / "iguana"),
        "Hungary": study(
            "hungary",
            dem={"path": "SRTM31_EG_GF_m.sdat", "crs": "EPSG:23700"},
            inventory={"path": "scarps.sdat", "crs": "EPSG:23700"},
            factors=[{"name": "geology", "path": "fdt100_14k.sdat", "kind": "categorical"}],
        ),
        "Vaud": study("vaud", table="Landslides.csv", label="LS"),
        "Ecuador's table": Study.open(REAL_DATA / "ecuador" / "table.toml"),
        "Nagaland": study("nagaland", table="input_variables.shp", label="y"),
        "Balakot's units": balakot.changed(units={"kind": "slope_units", "threshold_m2": 100_000}),
        "Ecuador's units": ecuador.changed(units={"kind": "slope_units", "threshold_m2": 10_000}),
    }


def temporal_studies() -> dict[str, Study]:
    """Return the dated studies, each split at two dates."""

    def split(folder: str, column: str, year: int) -> Study:
        study = Study.open(REAL_DATA / folder)
        assert study.settings.inventory is not None
        return study.changed(
            inventory={"path": study.settings.inventory.path, "date": column},
            validation={"scheme": "temporal", "date": f"{year}-01-01"},
        )

    return {
        **{f"Balakot from {year}": split("balakot", "Year_obs", year) for year in (2007, 2010)},
        **{f"Iguaná from {year}": split("iguana", "Name", year) for year in (2013, 2019)},
    }


def with_usual_factors(prepared: Prepared) -> Prepared:
    """Drop the terrain factors that a usual study would not have."""
    samples = prepared.samples
    kept = [i for i, one in enumerate(samples.factors) if (one.family or one.name) not in BEYOND_USUAL]
    factors = tuple(samples.factors[index] for index in kept)
    return replace(prepared, samples=replace(samples, factors=factors, values=samples.values[:, kept]))


def _held_out(prepared: Prepared, score: Callable[[int, NDArray[np.bool_]], Floats]) -> Predictions:
    """Gather the scores that each fold's model gives its held-out rows. No table needs a threshold."""
    samples, folds = prepared.samples, prepared.folds
    scores = np.full(len(samples), np.nan)
    for fold, rows in enumerate(folds.held_out_masks(samples)):
        scores[rows] = score(fold, rows)
    return Predictions.held_out(scores, np.full(folds.count, 0.5), samples, folds)


def own_predictions(entry: ModelEntry, prepared: Prepared) -> Predictions:
    """Return the held-out predictions of one of Slopewise's models."""
    inputs, folds = entry_inputs(prepared, entry), prepared.folds
    splits, seed = [folds.fold != fold for fold in range(folds.count)], prepared.study.settings.seed
    _, [pipelines] = fit_pipelines(
        [inputs.recipe(entry)], inputs.scored_samples, splits, seed=seed, device=CPU
    )
    return _held_out(
        prepared,
        lambda fold, rows: predict_rows(pipelines[fold], inputs.scored_samples, np.flatnonzero(rows), CPU),
    )


def scikit_learn_predictions(peer: str, prepared: Prepared) -> Predictions:
    """Return the held-out predictions of a scikit-learn model, trained on one non-landslide per landslide."""
    samples, seed, sampling = prepared.samples, prepared.study.settings.seed, SamplingSettings(ratio=1)
    recipe = ModelEntry(model="logistic").recipe(sampling, {})  # for its inputs and weights

    def score(fold: int, held_out: NDArray[np.bool_]) -> Floats:
        rows = sample_training_rows(samples, prepared.folds.fold != fold, sampling, seed).rows
        encoder = fit_recipe_encoder(recipe, samples, rows)
        given = make_training_set(recipe, samples, rows, encoder, seed)
        model = SCIKIT_LEARN[peer](seed).fit(given.x, given.y, sample_weight=given.weight)
        return model.predict_proba(encoder.encode(samples.values[held_out]))[:, 1]

    return _held_out(prepared, score)


def own_models(prepared: Prepared) -> dict[str, Predictions]:
    """Return the held-out predictions of each of `ENTRIES`."""
    return {name: own_predictions(entry, prepared) for name, entry in ENTRIES.items()}


def scikit_learn_models(prepared: Prepared) -> dict[str, Predictions]:
    """Return the held-out predictions of the ensemble, and of each scikit-learn peer on the usual factors."""
    peers = {peer: scikit_learn_predictions(peer, with_usual_factors(prepared)) for peer in PEERS}
    return {"ensemble": own_predictions(ENTRIES["ensemble"], prepared), **peers}


def compare(
    study: Study, models: Models, seeds: Sequence[int]
) -> tuple[dict[str, list[BootstrapEstimate]], str]:
    """Return each model's score under each seed, and its measure. Units of unlike size are judged by capture."""
    scores = defaultdict(list)
    for seed in seeds:
        prepared = prepare(study.changed(seed=seed))
        measure = "capture" if prepared.has_unequal_units else "auc"
        for model, predictions in models(prepared).items():
            scores[model].append(bootstrap_metrics(predictions)[measure])
    return scores, measure


def mean(estimates: Sequence[BootstrapEstimate]) -> float:
    """Average the estimates' values."""
    return float(np.mean([one.value for one in estimates]))


def lead(scores: dict[str, list[BootstrapEstimate]]) -> tuple[float, float, float]:
    """Return the ensemble's lead over the best peer, with the mean of the seeds' paired 95% intervals.

    Seeds share their landslides, so more of them do not narrow the interval.
    """
    best = max((scores[peer] for peer in PEERS), key=mean)
    leads = [ours - theirs for ours, theirs in zip(scores["ensemble"], best, strict=True)]
    value, low, high = np.mean([(one.value, *one.interval) for one in leads], axis=0).tolist()
    return value, low, high


def print_row(cells: Sequence[str]) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(cells), "|", flush=True)


def print_table(studies: dict[str, Study], models: Models, seeds: Sequence[int]) -> dict[str, float]:
    """Print a row for each study, and return the ensemble's leads."""
    leads: dict[str, float] = {}
    for name, study in studies.items():
        scores, measure = compare(study, models, seeds)
        if not leads:
            print_row(header := ["study", "measure", *scores, "lead"])
            print_row(["---"] * len(header))
        leads[name], low, high = lead(scores)
        means = [f"{mean(one):.3f}" for one in scores.values()]
        print_row([name, measure, *means, f"{leads[name]:+.3f} ({low:+.3f} to {high:+.3f})"])
    return leads


def main() -> None:
    """Print the tables that were asked for."""
    tables: dict[str, tuple[Callable[[], dict[str, Study]], Models]] = {
        "regions": (real_studies, own_models),
        "later": (temporal_studies, own_models),
        "scikit-learn": (
            lambda: {name: real_studies()[name] for name in ("Balakot", "Ecuador")},
            scikit_learn_models,
        ),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--studies", nargs="+", help="only these, by their names in the tables")
    arguments = parser.parse_args()
    if not REAL_DATA.is_dir():
        raise SystemExit(f"This benchmark needs the real studies in {REAL_DATA}. Set SLOPEWISE_TEST_DATA.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ["SLOPEWISE_CACHE"] = cache
        for table in arguments.tables:
            studies, models = tables[table]
            chosen = {name: one for name, one in studies().items() if name in (arguments.studies or [name])}
            print(f"\n{table}: means over {len(arguments.seeds)} seeds\n")
            leads = print_table(chosen, models, arguments.seeds)
            if leads.keys() >= set(NOT_TUNED_ON):
                gain = np.mean([leads[name] for name in NOT_TUNED_ON])
                print(f"\nMean lead on {', '.join(NOT_TUNED_ON)}: {gain:+.3f} (target {TARGET_LEAD:+})")


if __name__ == "__main__":
    main()
