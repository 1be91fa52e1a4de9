"""Scoring a run again under a paper's protocol, to show how much that protocol inflates the score."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from slopewise.device import choose_device
from slopewise.errors import InputError
from slopewise.evaluation.validation import cross_validate
from slopewise.pipelines.recipe import Recipe
from slopewise.progress import Reporter, silent, sub_reporter
from slopewise.sampling.draw import sample_training_rows
from slopewise.sampling.folds import MIN_LANDSLIDES, Folds, make_folds
from slopewise.sampling.protocols import PROTOCOLS, PaperProtocol
from slopewise.sampling.samples import Samples
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.study.runs.protocol_scores import ProtocolScore, save_protocol_scores
from slopewise.study.runs.reading import EARLIER_VERSION_WARNING, find_run
from slopewise.study.runs.writing import run_transaction
from slopewise.workflow.prepare.model_inputs import entry_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.management import read_run_settings


def score_by_protocol(
    study: Study | Path | str, run: str, protocol: str, *, device: str = "auto", report: Reporter = silent
) -> list[ProtocolScore]:
    """Train and score a run's model again under a paper's protocol, to show how much that inflates the score.

    The scores are stored in the run's folder. The run itself, its map and its rank do not change.

    Parameters
    ----------
    study : Study, Path or str
        The study, or the path of its file or folder.
    run : str
        The name of a run in the study's results.
    protocol : str
        The paper: ``"pso-dbn"``, ``"drnn"``, ``"bbo-mlp"`` or ``"slope-unit-bp"``.
    device : str
        The torch device, such as ``"cpu"`` or ``"cuda"``. ``"auto"`` takes a GPU if there is one.
    report : callable
        Is called with each progress event.

    Returns
    -------
    list of ProtocolScore
        The run's own score, that with the paper's split, and that with the paper's non-landslides too. The third is
        left out for a table of samples, and where the paper's sampling leaves too few non-landslides. The `note` of
        the last score then says why.

    Raises
    ------
    InputError
        If there is no such run or protocol, or the run is stale or of an earlier version.

    Examples
    --------
    >>> for score in slopewise.score_by_protocol("valley", "logistic", "bbo-mlp"):  # doctest: +SKIP
    ...     print(score.scored_with, score.auc)
    """
    study = study if isinstance(study, Study) else Study.open(study)
    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol '{protocol}'. Choose from {', '.join(PROTOCOLS)}.")
    record, paper, seed = find_run(study, run), PROTOCOLS[protocol], study.settings.seed
    if record.is_from_earlier_version:
        raise InputError(EARLIER_VERSION_WARNING)
    study.require_writable(study.results)
    made_with = read_run_settings(study, record)
    as_in_paper = study.with_training_settings(made_with).changed(validation=paper.validation)
    prepared = entry_inputs(prepare(as_in_paper, sub_reporter(report, 0, 0.1)), made_with.models[0])
    recipe = prepared.recipe(made_with.models[0])
    scorings = _scorings(prepared, recipe, paper)
    scores = [ProtocolScore.from_scores("This study's validation", record.scores)]
    chosen = choose_device(device)
    for done, scoring in enumerate(scorings):
        part = sub_reporter(
            report, 0.1 + 0.9 * done / len(scorings), 0.1 + 0.9 * (done + 1) / len(scorings), scoring.title
        )
        [validated] = cross_validate(
            [scoring.recipe], scoring.samples, scoring.folds, seed=seed, device=chosen, report=part
        )
        scores.append(ProtocolScore.from_scores(scoring.title, validated.scores, scoring.note))
    with run_transaction(study, record) as folder:
        save_protocol_scores(folder, protocol, scores)
    return scores


@dataclass(frozen=True)
class _Scoring:
    """One way of scoring a run again."""

    title: str
    recipe: Recipe
    samples: Samples
    folds: Folds
    note: str = ""


def _scorings(prepared: Prepared, recipe: Recipe, paper: PaperProtocol) -> list[_Scoring]:
    """List the ways to score: with the paper's split, and with its non-landslides too if the study can supply them."""
    samples, settings = prepared.scored_samples, prepared.study.settings
    split = _Scoring("The paper's split", recipe, samples, prepared.scored_study.folds)
    if settings.table:
        return [replace(split, note="A table's non-landslides are given, so only the split differs.")]
    draw = sample_training_rows(samples, np.ones(len(samples), bool), paper.sampling, settings.seed)
    drawn = samples.take(draw.rows)
    stable, available = np.count_nonzero(~drawn.label), np.count_nonzero(~samples.label & samples.trainable)
    beyond = "" if draw.buffer_m is None else f", {draw.buffer_m:,.0f} m or more from any landslide"
    if stable < MIN_LANDSLIDES:
        note = (
            f"The paper's way leaves only {stable} of the study's {available:,} non-landslides{beyond}. A score needs "
            f"at least {MIN_LANDSLIDES}, so only the split is tried. Smaller units would leave more."
        )
        return [replace(split, note=note)]
    # A model of cells draws its own from within the drawn units.
    on_all_drawn = replace(recipe, sampling=SamplingSettings() if samples.cells else SamplingSettings("all"))
    folds = make_folds(drawn, paper.validation, settings.seed)
    note = f"The paper's way takes {stable:,} non-landslides{beyond}."
    return [split, _Scoring("The paper's split and non-landslides", on_all_drawn, drawn, folds, note)]
