"""Slopewise: validated landslide susceptibility maps.

The names below are the Python API. Each is imported on first use, so ``import slopewise`` loads nothing heavy.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Cluster": "jobs.cluster",
    "InputError": "errors",
    "ModelEntry": "study.settings.models",
    "QuestionError": "questions",
    "SlopeUnitSettings": "units.settings",
    "Study": "study.folder",
    "explain_run": "workflow.runs.importance",
    "compare_splits": "workflow.training.split_comparison",
    "cut_units": "workflow.slope_units",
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
}
__all__ = [name for name in _HOMES if name != "Cluster"]  # which needs the cluster extra


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'slopewise' has no attribute '{name}'")
    return getattr(import_module(f"slopewise.{_HOMES[name]}"), name)
