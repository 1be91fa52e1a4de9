"""Every model with its defaults on every real study, as a Markdown table: `python -m benchmarks.model_table`."""

import torch

from benchmarks.ensemble import print_row, real_studies
from slopewise.evaluation.validation import cross_validate
from slopewise.models.registry import MODELS
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.prepare.model_inputs import entry_inputs
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare


def held_out(model: str, prepared: Prepared) -> str:
    """Cross-validate a model, and format its AUC, or its capture if the units differ in size, with its Kappa."""
    entry = ModelEntry(model=model)
    inputs = entry_inputs(prepared, entry)
    [result] = cross_validate(
        [inputs.recipe(entry)], inputs.scored_samples, prepared.folds, seed=0, device=torch.device("cpu")
    )
    ranking = result.scores.held_out
    return f"{ranking.capture if prepared.has_unequal_units else ranking.auc:.3f} ({result.scores.test['kappa']:.2f})"


def main() -> None:
    """Print a row for each model, with a column for each study."""
    studies = {name: prepare(study) for name, study in real_studies().items()}
    print_row(["model", *studies])
    print_row(["---"] * (1 + len(studies)))
    for model in MODELS:
        print_row([f"`{model}`", *(held_out(model, prepared) for prepared in studies.values())])


if __name__ == "__main__":
    main()
