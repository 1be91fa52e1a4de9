"""The default model beside scikit-learn's on every real study: python -m benchmarks.ensemble

All models share each seed's folds and held-out samples. The peers are trained as a usual study would train
them: on cells with one non-landslide per landslide, on units and tables with every row. The best of the three
is picked by its held-out score, study by study, which favours the peers.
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
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from benchmarks.common import REAL_DATA
from slopewise.evaluation.curves import best_threshold
from slopewise.evaluation.metrics import Estimate, estimate
from slopewise.evaluation.predictions import Predictions
from slopewise.evaluation.validation import cross_validate
from slopewise.pipelines.fitting import learn_encoder, training_set
from slopewise.sampling.draw import draw_training_rows
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.study.settings import StudySettings
from slopewise.workflow.context import inputs_for
from slopewise.workflow.preparation import Prepared, prepare

TARGET_LEAD, TARGET_STUDIES = 0.03, ("Balakot", "Ecuador")
BEYOND_USUAL = {"tpi", "relief", "drainage_distance", "height_above_drainage"}
PEERS: dict[str, Callable[[int], Any]] = {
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

# For each model, its estimates by metric under each seed.
Results = dict[str, list[dict[str, Estimate]]]


def real_studies() -> dict[str, Study]:
    def study(folder: str, **settings: Any) -> Study:
        return Study(REAL_DATA / folder / "study.toml", StudySettings.model_validate(settings))

    balakot, ecuador = Study.open(REAL_DATA / "balakot"), Study.open(REAL_DATA / "ecuador")
    return {
        "Balakot": balakot,
        "Ecuador": ecuador,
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


def with_usual_factors(prepared: Prepared) -> Prepared:
    samples = prepared.samples
    kept = [i for i, one in enumerate(samples.factors) if (one.family or one.name) not in BEYOND_USUAL]
    factors = tuple(samples.factors[index] for index in kept)
    return replace(prepared, samples=replace(samples, factors=factors, values=samples.values[:, kept]))


def peer_predictions(
    peer: str, prepared: Prepared, sampling: SamplingSettings, pool_ratio: float | None = None
) -> Predictions:
    samples, folds, seed = prepared.samples, prepared.folds, prepared.study.settings.seed
    recipe = ModelEntry(model="logistic").recipe(
        sampling, {}
    )  # for its inputs and weights, which are the product's
    scores, cuts = np.full(len(samples), np.nan), []
    for turn, held_out in enumerate(folds.held_out_rows(samples)):
        rows = draw_training_rows(samples, folds.fold != turn, sampling, seed, pool_ratio).rows
        encoder = learn_encoder(recipe, samples, rows)
        given = training_set(recipe, samples, rows, encoder, seed)
        model = PEERS[peer](seed).fit(given.x, given.y, sample_weight=given.weight)
        scores[held_out], own = (
            model.predict_proba(encoder.encode(samples.values[part]))[:, 1] for part in (held_out, rows)
        )
        cuts.append(best_threshold(own, samples.label[rows], samples.weight[rows]))
    return Predictions.held_out(scores, np.array(cuts), samples, folds)


def predictions(prepared: Prepared) -> dict[str, Predictions]:
    inputs = inputs_for(prepared, "ensemble")
    recipe, seed = inputs.recipe(ModelEntry(model="ensemble")), prepared.study.settings.seed
    [validated] = cross_validate(
        [recipe], inputs.samples, inputs.folds, seed=seed, device=torch.device("cpu")
    )
    found = {
        "ensemble": validated.parts["test"],
        "own inputs": peer_predictions("logistic", inputs, recipe.sampling, recipe.pool_ratio),
    }
    sampling = SamplingSettings(ratio=1 if prepared.samples.is_pool else None)
    for peer in PEERS:
        usual = found[f"usual {peer}"] = peer_predictions(peer, with_usual_factors(prepared), sampling)
        found[f"standard {peer}"] = peer_predictions(peer, prepared, sampling) if prepared.layers else usual
    return found


def compare(study: Study, seeds: Sequence[int]) -> tuple[Results, str]:
    """The results, and the measure to judge by: units of unlike size are judged by capture against area."""
    results: Results = defaultdict(list)
    for seed in seeds:
        prepared = prepare(study.changed(seed=seed))
        for model, found in predictions(prepared).items():
            results[model].append(estimate(found))
    return results, "capture" if prepared.is_sized else "auc"


def mean(results: Results, model: str, measure: str) -> float:
    return float(np.mean([one[measure].value for one in results[model]]))


def lead(results: Results, factors: str, measure: str) -> tuple[float, float, float]:
    """The ensemble's lead over the best peer, with the mean of the seeds' paired 95% intervals.

    Seeds share their landslides, so more of them do not narrow the interval.
    """
    best = max((f"{factors} {peer}" for peer in PEERS), key=lambda model: mean(results, model, measure))
    pairs = zip(results["ensemble"], results[best], strict=True)
    leads = [ours[measure] - theirs[measure] for ours, theirs in pairs]
    value, low, high = np.mean([(one.value, *one.interval) for one in leads], axis=0).tolist()
    return value, low, high


def table_row(name: str, results: Results, measure: str) -> list[str]:
    cells = [name, measure, f"{mean(results, 'ensemble', measure):.3f}"]
    for factors in ("usual", "standard"):
        cells.append(" / ".join(f"{mean(results, f'{factors} {peer}', measure):.3f}" for peer in PEERS))
        cells.append("{:+.3f} ({:+.3f} to {:+.3f})".format(*lead(results, factors, measure)))
    kappa = max(mean(results, f"usual {peer}", "kappa") for peer in PEERS)
    own = mean(results, "own inputs", measure)
    return [*cells, f"{own:.3f}", f"{mean(results, 'ensemble', 'kappa'):.3f} / {kappa:.3f}"]


def show(cells: Sequence[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--studies", nargs="+", help="only these, by their names in the table")
    arguments = parser.parse_args()
    if not REAL_DATA.is_dir():
        raise SystemExit(f"This benchmark needs the real studies in {REAL_DATA}. Set SLOPEWISE_TEST_DATA.")
    print(f"Peers: {' / '.join(PEERS)}. Means over {len(arguments.seeds)} seeds.\n")
    header = [
        "study",
        "measure",
        "ensemble",
        "peers, usual factors",
        "lead",
        "peers, standard factors",
        "lead",
    ]
    header += ["logistic, ensemble's inputs", "Kappa, ensemble / best usual peer"]
    show(header)
    show(["---"] * len(header))
    leads = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        os.environ["SLOPEWISE_CACHE"] = cache
        studies = real_studies()
        for name in arguments.studies or studies:
            results, measure = compare(studies[name], arguments.seeds)
            show(table_row(name, results, measure))
            leads[name] = {factors: lead(results, factors, measure) for factors in ("usual", "standard")}
    print()
    for factors in ("usual", "standard"):
        if leads.keys() >= set(TARGET_STUDIES):
            gain = np.mean([leads[name][factors][0] for name in TARGET_STUDIES])
            target = f" (target {TARGET_LEAD:+})" if factors == "usual" else ""
            print(f"Mean lead over {' and '.join(TARGET_STUDIES)}, {factors} factors: {gain:+.4f}{target}")
        worse = [name for name, one in leads.items() if one[factors][2] < 0]
        print(f"Worse beyond the interval, {factors} factors: {', '.join(worse) or 'none'}")


if __name__ == "__main__":
    main()
