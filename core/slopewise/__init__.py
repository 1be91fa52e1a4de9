"""Slopewise: validated landslide susceptibility maps.

The names below are the Python API. Each is imported on first use, so ``import slopewise`` loads nothing heavy.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Cluster": "jobs.cluster",
    "InputError": "errors",
    "ModelEntry": "study.entries",
    "QuestionError": "errors",
    "SlopeUnitSettings": "units.settings",
    "Study": "study.folder",
    "explain_run": "workflow.importance",
    "compare_splits": "workflow.splits",
    "cut_units": "workflow.unit_export",
    "pack_study": "workflow.handover.packing",
    "predict": "workflow.handover.prediction",
    "read_runs": "study.results",
    "run_experiment": "workflow.experiments.sweep",
    "run_study": "workflow.training",
    "score_by_protocol": "workflow.protocols",
    "screen_factors": "workflow.screening",
    "unpack_study": "workflow.handover.packing",
    "write_example": "examples",
    "write_report": "report.handover",
}
__all__ = [name for name in _HOMES if name != "Cluster"]  # which needs the cluster extra


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slopewise' has no attribute '{name}'")
    return getattr(import_module(f"slopewise.{_HOMES[name]}"), name)
