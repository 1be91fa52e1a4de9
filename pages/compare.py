"""Compare: held-out scores, side by side."""

from slopewise.web import session
from slopewise.web.panels import run_status
from slopewise.web.panels.compare import run_details, run_list, scores
from slopewise.workflow.runs.comparison import compare_runs

study = session.require_data()
comparison = compare_runs(study)

run_status.show_stale_note(comparison)
runs = scores.select_comparable_runs(comparison)
if not runs:
    run_list.show_run_list(study, comparison)
    session.stop_with_link(
        "No model has been trained on the study's data as it is now.", "train", "Train a model"
    )

scores.show_verdict(study, runs)
session.show_lazy_tabs(
    {
        "Overview": lambda: scores.show_overview(runs),
        "Every metric": lambda: scores.show_all_metrics(study, runs),
        "Curves and errors": lambda: scores.show_diagnostics(study, runs),
        **({} if runs[0].grid else {"Zones": lambda: scores.show_sample_zones(study, runs)}),
        "Learning": lambda: scores.show_learning_curves(study, runs),
        "What it relies on": lambda: run_details.show_importance(study, runs),
        "The papers' way": lambda: run_details.show_protocol_scores(study, runs),
        "Runs": lambda: run_list.show_run_list(study, comparison),
    }
)
