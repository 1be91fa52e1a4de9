"""The slope-unit paper's experiment: one model at several scales, ranked on a common footing."""

from collections.abc import Sequence
from dataclasses import replace

from slopewise.device import choose_device
from slopewise.errors import InputError
from slopewise.progress import Reporter, share, silent
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.study.scale_trials import ScaleTrial, ScaleTrials, save_trials, trials_basis
from slopewise.workflow.context import inputs_for
from slopewise.workflow.preparation import prepare
from slopewise.workflow.training import validate_entry


def compare_scales(
    study: Study,
    thresholds_m2: Sequence[float],
    entry: ModelEntry,
    *,
    device: str = "auto",
    report: Reporter = silent,
) -> ScaleTrials:
    """Regions are drawn from the landslides' own places, so every scale is held out on the same ground."""
    chosen, trials, refusals = choose_device(device), [], []
    for done, threshold_m2 in enumerate(thresholds_m2):
        part = share(
            report, done / len(thresholds_m2), (done + 1) / len(thresholds_m2), f"{threshold_m2:,.0f} m²"
        )
        units = replace(study.settings.units, kind="slope_units", threshold_m2=threshold_m2, count=None)
        try:
            prepared = prepare(study.changed(units=units), share(part, 0, 0.3))
            ranking = validate_entry(
                inputs_for(prepared, entry.model), entry, chosen, share(part, 0.3, 1)
            ).scores.held_out
        except InputError as error:
            refusals.append(f"At {threshold_m2:,.0f} m²: {error}")
            continue
        assert prepared.built.unit_map is not None
        trials.append(
            ScaleTrial(threshold_m2=threshold_m2, units=prepared.built.unit_map.count, ranking=ranking)
        )
    if not trials:
        raise InputError(refusals[0])
    result = ScaleTrials(basis=trials_basis(study), model=entry.model, trials=trials, refusals=refusals)
    save_trials(study, result)
    return result
