"""Which factors a run relies on, and how. This is computed when first asked for, and then stored with the run."""

from functools import partial
from pathlib import Path

from slopewise.evaluation.importance import (
    FactorImportance,
    ResponseCurve,
    permutation_importance,
    response_curves,
)
from slopewise.progress import ProgressEvent, Reporter, silent, sub_reporter
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.runs.reading import Run, find_run
from slopewise.study.runs.writing import run_transaction
from slopewise.workflow.runs.earlier_versions import prepare_for_run

IMPORTANCE_FILE = "importance.json"


class RunExplanation(Record):
    """The permutation importance of each factor of a run, and the curves of how its score responds to each."""

    importances: list[FactorImportance]  # the most important first
    responses: list[ResponseCurve]


def read_explanation(study: Study, run: Run) -> RunExplanation | None:
    """Read a run's stored explanation, or return None if it has not been computed yet."""
    path = run.folder(study.results) / IMPORTANCE_FILE
    return RunExplanation.read(path, "Remove it, and it is worked out again.") if path.exists() else None


def explain_run(
    study: Study | Path | str, run: str, *, device: str = "auto", keep: bool = True, report: Reporter = silent
) -> RunExplanation:
    """Compute how much a run relies on each factor, and how its score responds to each.

    Importance is measured by permuting one factor at a time among the held-out samples. An explanation that is
    already stored with the run is returned as it is.

    Parameters
    ----------
    study : Study, Path or str
        The study, or the path of its file or folder.
    run : str
        The name of a run in the study's results.
    device : str
        The torch device, such as ``"cpu"`` or ``"cuda"``. ``"auto"`` takes a GPU if there is one.
    keep : bool
        Whether to store the explanation in the run's folder.
    report : callable
        Is called with each progress event.

    Returns
    -------
    RunExplanation
        Its `importances`, the most important factor first, and its `responses`.

    Raises
    ------
    InputError
        If there is no such run, or the study has changed since it was trained.

    Examples
    --------
    >>> explanation = slopewise.explain_run("valley", "logistic")  # doctest: +SKIP
    >>> most_important = explanation.importances[0]  # doctest: +SKIP
    """
    study = study if isinstance(study, Study) else Study.open(study)
    record = find_run(study, run)
    if saved := read_explanation(study, record):
        return saved
    if keep:
        study.require_writable(study.results)
    # These load torch, which a page that only shows a saved explanation can do without.
    from slopewise.device import choose_device
    from slopewise.workflow.runs.trained import load_trained_run

    prepared = prepare_for_run(study, record, sub_reporter(report, 0, 0.1))
    trained, chosen = load_trained_run(study, record, prepared), choose_device(device)
    samples, folds, seed = trained.prepared.samples, trained.prepared.folds, study.settings.seed
    fold_predictors = [partial(pipeline.predict, device=chosen) for pipeline in trained.fold_pipelines]
    importances = permutation_importance(
        fold_predictors, samples, folds, seed, sub_reporter(report, 0.1, 0.8)
    )
    report(ProgressEvent("Drawing response curves", 0.8))
    responses = response_curves(partial(trained.final.predict, device=chosen), samples, seed)
    explanation = RunExplanation(importances=importances, responses=responses)
    if keep:
        with run_transaction(study, record) as folder:
            explanation.write(folder / IMPORTANCE_FILE)
    return explanation
