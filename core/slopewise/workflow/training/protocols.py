"""Scoring a run again the way that a paper would, to show how much that adds."""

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
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.management import read_run_settings


def score_by_protocol(
    study: Study | Path | str, run: str, protocol: str, *, device: str = "auto", report: Reporter = silent
) -> list[ProtocolScore]:
    """The run's own score, that with the paper's split alone, and that with its non-landslides too.

    The last is left out in a table study, and where the paper's draw leaves too few non-landslides. The `note` of
    the last score that is returned says which applies.
    """
    study = study if isinstance(study, Study) else Study.open(study)
    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol '{protocol}'. Choose from {', '.join(PROTOCOLS)}.")
    record, paper, seed = find_run(study, run), PROTOCOLS[protocol], study.settings.seed
    if record.is_from_earlier_version:
        raise InputError(EARLIER_VERSION_WARNING)
    study.require_writable(study.results)
    made_with = read_run_settings(study, record)
    mixed = study.with_training_settings(made_with).changed(validation=paper.validation)
    prepared = with_context_factors(prepare(mixed, sub_reporter(report, 0, 0.1)), record.model)
    recipe = prepared.recipe(made_with.models[0])
    ways = _scorings(prepared, recipe, paper)
    scores, chosen = (
        [ProtocolScore.from_scores("This study's validation", record.scores)],
        choose_device(device),
    )
    for done, way in enumerate(ways):
        part = sub_reporter(
            report, 0.1 + 0.9 * done / len(ways), 0.1 + 0.9 * (done + 1) / len(ways), way.title
        )
        [validated] = cross_validate(
            [way.recipe], way.samples, way.folds, seed=seed, device=chosen, report=part
        )
        scores.append(ProtocolScore.from_scores(way.title, validated.scores, way.note))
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
    """The paper's split, and then its non-landslides too if the study can supply them."""
    samples, settings = prepared.samples, prepared.study.settings
    split = _Scoring("The paper's split", recipe, samples, prepared.folds)
    if settings.table:
        return [replace(split, note="A table's non-landslides are given, so only the split differs.")]
    draw = sample_training_rows(samples, np.ones(len(samples), bool), paper.sampling, settings.seed)
    drawn = samples.take(draw.rows)
    stable, offered = np.count_nonzero(~drawn.label), np.count_nonzero(~samples.label & samples.trainable)
    beyond = "" if draw.buffer_m is None else f", {draw.buffer_m:,.0f} m or more from any landslide"
    if stable < MIN_LANDSLIDES:
        note = (
            f"The paper's way leaves only {stable} of the study's {offered:,} non-landslides{beyond}. A score needs "
            f"at least {MIN_LANDSLIDES}, so only the split is tried. Smaller units would leave more."
        )
        return [replace(split, note=note)]
    whole, folds = (
        replace(recipe, sampling=SamplingSettings("all")),
        make_folds(drawn, paper.validation, settings.seed),
    )
    note = f"The paper's way takes {stable:,} non-landslides{beyond}."
    return [split, _Scoring("The paper's split and non-landslides", whole, drawn, folds, note)]
