"""What a run relies on: worked out when first asked for, and then kept with the run."""

from functools import partial
from pathlib import Path

from slopewise.evaluation.importance import Importance, Response, permutation_importance, response_curves
from slopewise.progress import Event, Reporter, share, silent
from slopewise.study.folder import Study
from slopewise.study.records import Record
from slopewise.study.results import Run, find_run
from slopewise.study.run_writing import changing_run
from slopewise.workflow.earlier_runs import prepare_for

FILE = "importance.json"


class Explanation(Record):
    importances: list[Importance]  # the most important first
    responses: list[Response]


def saved_explanation(study: Study, run: Run) -> Explanation | None:
    path = run.folder(study.results) / FILE
    return Explanation.read(path, "Remove it, and it is worked out again.") if path.exists() else None


def explain_run(
    study: Study | Path | str, run: str, *, device: str = "auto", keep: bool = True, report: Reporter = silent
) -> Explanation:
    """Held-out permutation importance and response curves. Without `keep`, nothing is written."""
    study = study if isinstance(study, Study) else Study.open(study)
    record = find_run(study, run)
    if saved := saved_explanation(study, record):
        return saved
    if keep:
        study.require_writable(study.results)
    # These load torch, which a page that only shows a saved explanation can do without.
    from slopewise.device import choose_device
    from slopewise.workflow.trained import open_run

    prepared = prepare_for(study, record, share(report, 0, 0.1))
    trained, chosen = open_run(study, record, prepared), choose_device(device)
    samples, folds, seed = trained.prepared.samples, trained.prepared.folds, study.settings.seed
    of_folds = [partial(pipeline.predict, device=chosen) for pipeline in trained.of_folds]
    importances = permutation_importance(of_folds, samples, folds, seed, share(report, 0.1, 0.8))
    report(Event("Drawing response curves", 0.8))
    responses = response_curves(partial(trained.final.predict, device=chosen), samples, seed)
    explanation = Explanation(importances=importances, responses=responses)
    if keep:
        with changing_run(study, record) as folder:
            explanation.write(folder / FILE)
    return explanation
