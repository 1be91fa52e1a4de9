"""Compare: held-out scores, side by side."""

from slopewise.web import session
from slopewise.web.panels import compare, run_details
from slopewise.workflow.comparison import compare_runs

study = session.require_data()
comparison = compare_runs(study)

run_details.stale_note(comparison)
runs = compare.pick_runs(comparison)
if not runs:
    run_details.manage(study, comparison)
    session.stop_with("No model has been trained on the study's data as it is now.", "train", "Train one")

compare.verdict(study, runs)
session.lazy_tabs(
    {
        "Overview": lambda: compare.overview(runs),
        "Every metric": lambda: compare.all_metrics(study, runs),
        "Curves and errors": lambda: compare.curves(study, runs),
        **({} if runs[0].grid else {"Zones": lambda: compare.zones(study, runs)}),
        "Learning": lambda: compare.learning(study, runs),
        "What it relies on": lambda: run_details.explanation(study, runs),
        "The papers' way": lambda: run_details.protocols(study, runs),
        "Runs": lambda: run_details.manage(study, comparison),
    }
)
