"""The things that an experiment can vary. Each function gives the study and the entry at one value."""

from dataclasses import asdict, replace
from typing import Any

from slopewise.errors import InputError
from slopewise.models import space
from slopewise.study.entries import ModelEntry
from slopewise.study.folder import Study
from slopewise.study.settings import checked
from slopewise.units.scale import suggested_thresholds
from slopewise.workflow.layers import align_layers


def with_keys(entry: ModelEntry, keys: dict[str, Any]) -> ModelEntry:
    return checked(ModelEntry, entry.model_dump(exclude_none=True) | keys, "The experiment")


def of_model(study: Study, entry: ModelEntry, setting: str, value: Any) -> tuple[Study, ModelEntry]:
    return study, with_keys(entry, {setting: value})


def random_settings(study: Study, entry: ModelEntry, setting: str, draw: int) -> tuple[Study, ModelEntry]:
    return study, with_keys(
        entry, space.random_settings(entry.model, 1, study.settings.seed * 1000 + int(draw))[0]
    )


def another_seed(study: Study, entry: ModelEntry, setting: str, seed: int) -> tuple[Study, ModelEntry]:
    """The seed draws the samples, turns the folds' borders and starts the training."""
    return study.changed(seed=seed), entry


def training_share(study: Study, entry: ModelEntry, setting: str, share: float) -> tuple[Study, ModelEntry]:
    """The share is of all samples, as in the paper, so it cannot exceed what the folds leave for training."""
    validation = study.settings.validation
    left = {"holdout": 1 - validation.test_share, "temporal": 1, "test_inventory": 1}.get(
        study.settings.scheme, 1 - 1 / (validation.folds or 5)
    )
    sampling = entry.recipe(study.settings.sampling, {}).sampling
    return study, with_keys(
        entry, {"sampling": asdict(replace(sampling, share=min(1.0, float(share) / left)))}
    )


def unit_scale(
    study: Study, entry: ModelEntry, setting: str, threshold_m2: float
) -> tuple[Study, ModelEntry]:
    """Regions are drawn from the landslides' own places, so every scale is held out on the same ground."""
    units = replace(study.settings.units, kind="slope_units", threshold_m2=float(threshold_m2), count=None)
    return study.changed(units=units), entry


def suggested_scales(study: Study) -> list[float]:
    dem = align_layers(study).dem if study.settings.dem else None
    if dem is None:
        raise InputError("Slope units are cut from a DEM, and the study has none.")
    return suggested_thresholds(dem, study.cache)
