"""Slopewise: validated landslide susceptibility maps.

The names below are the Python API. Each is imported on first use, so ``import slopewise`` loads nothing heavy.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "AddRoad": "study.scenarios",
    "Cluster": "jobs.cluster",
    "DesignDem": "study.scenarios",
    "InputError": "errors",
    "ModelEntry": "study.settings.models",
    "QuestionError": "questions",
    "Reclass": "study.scenarios",
    "Replace": "study.scenarios",
    "Scale": "study.scenarios",
    "Scenario": "study.scenarios",
    "ScenarioArea": "study.scenarios",
    "Shift": "study.scenarios",
    "SlopeUnitSettings": "units.settings",
    "Study": "study.folder",
    "assess_exposure": "workflow.maps.exposure",
    "compare_splits": "workflow.training.split_comparison",
    "cut_units": "workflow.slope_units",
    "explain_run": "workflow.runs.importance",
    "map_runout": "workflow.maps.masks",
    "map_scenario": "workflow.scenarios.run",
    "map_uncertainty": "workflow.maps.uncertainty",
    "map_zones": "workflow.maps.zones",
    "pack_study": "workflow.archive.packing",
    "predict": "workflow.transfer.prediction",
    "read_runs": "study.runs.reading",
    "run_experiment": "workflow.experiments.sweep",
    "run_study": "workflow.training.run",
    "score_by_protocol": "workflow.training.protocols",
    "screen_factors": "workflow.screening",
    "unpack_study": "workflow.archive.packing",
    "write_example": "examples",
    "write_report": "report.export",
    "zone_polygons": "workflow.maps.polygons",
}
__all__ = [name for name in _MODULES if name != "Cluster"]  # Cluster needs the optional cluster extra


def __getattr__(name: str) -> Any:
    """Import a name of the API from its module."""
    if name not in _MODULES:
        raise AttributeError(f"module 'slopewise' has no attribute '{name}'")
    return getattr(import_module(f"slopewise.{_MODULES[name]}"), name)
