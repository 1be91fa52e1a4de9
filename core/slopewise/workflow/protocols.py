"""Scoring a run again the way that a paper would, to show how much that adds."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from slopewise.device import choose_device
from slopewise.errors import InputError
from slopewise.evaluation.validation import cross_validate
from slopewise.progress import Reporter, share, silent
from slopewise.sampling.draw import draw_training_rows
from slopewise.sampling.folds import make_folds
from slopewise.sampling.protocols import PROTOCOLS
from slopewise.sampling.settings import SamplingSettings
from slopewise.study.folder import Study
from slopewise.study.protocol_scores import ProtocolScore, save_protocol_scores
from slopewise.study.results import EARLIER_VERSION, find_run
from slopewise.study.run_writing import changing_run
from slopewise.workflow.context import inputs_for
from slopewise.workflow.preparation import prepare
from slopewise.workflow.runs import settings_of


def score_by_protocol(
    study: Study | Path | str, run: str, protocol: str, *, device: str = "auto", report: Reporter = silent
) -> list[ProtocolScore]:
    """The run's own score, that with the paper's split alone, and that with its non-landslides too.

    A table's non-landslides are given, so there only the split differs.
    """
    study = study if isinstance(study, Study) else Study.open(study)
    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol '{protocol}'. Choose from {', '.join(PROTOCOLS)}.")
    record, paper, seed = find_run(study, run), PROTOCOLS[protocol], study.settings.seed
    if record.is_earlier:
        raise InputError(EARLIER_VERSION)
    study.require_writable(study.results)
    made_with = settings_of(study, record)
    mixed = study.learning_as(made_with).changed(validation=paper.validation)
    prepared = inputs_for(prepare(mixed, share(report, 0, 0.1)), record.model)
    recipe = prepared.recipe(made_with.models[0])
    ways = {"The paper's split": (recipe, prepared.samples, prepared.folds)}
    if not study.settings.table:
        everything = np.ones(len(prepared.samples), bool)
        drawn = prepared.samples.take(
            draw_training_rows(prepared.samples, everything, paper.sampling, seed).rows
        )
        whole = replace(recipe, sampling=SamplingSettings("all"))
        ways["The paper's split and non-landslides"] = whole, drawn, make_folds(drawn, paper.validation, seed)

    scores, chosen = [ProtocolScore.of("This study's validation", record.scores)], choose_device(device)
    for done, (way, (recipe, samples, folds)) in enumerate(ways.items()):
        part = share(report, 0.1 + 0.9 * done / len(ways), 0.1 + 0.9 * (done + 1) / len(ways), way)
        [validated] = cross_validate([recipe], samples, folds, seed=seed, device=chosen, report=part)
        scores.append(ProtocolScore.of(way, validated.scores))
    with changing_run(study, record) as folder:
        save_protocol_scores(folder, protocol, scores)
    return scores
