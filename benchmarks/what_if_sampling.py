"""The error of estimating a large what-if from a sample of cells: python -m benchmarks.what_if_sampling STUDY

The study needs a run that learnt on cells and is shown on units. Each change is made everywhere, once as usual and
once with every cell scored. Give a ready-made scenario's key, or a factor to raise by 20%, to choose the changes.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import slopewise
from slopewise.mapping import cell_sample
from slopewise.progress import silent
from slopewise.study.scenarios import Change, Scale, Scenario, ScenarioArea
from slopewise.workflow.maps.zones import open_mapped_run
from slopewise.workflow.scenarios.options import scenario_options


def compare(study: Path, run: str, change: Change) -> dict[str, object]:
    """Return how far the units' estimated changes of score lie from the exact ones."""
    estimate = slopewise.map_scenario(study, run, Scenario(name="Estimate", changes=(change,)))
    west, south, east, north = estimate.before.grid.bounds
    # The whole map as an area is the same change, but is not answered from memory.
    whole = ScenarioArea(polygon=((west, south), (east, south), (east, north), (west, north)))
    with patch.object(cell_sample, "MAX_SCORED_CELLS", estimate.before.grid.size):
        exact = slopewise.map_scenario(study, run, Scenario(name="Exact", changes=(change,), area=whole))
    today, scores = exact.outcome.today.unit_scores, exact.outcome.rescoring.scores
    changed = np.isfinite(scores)
    error = np.abs(estimate.outcome.rescoring.scores - scores)[changed]
    zones = [one.outcome.unit_zones[1][changed] for one in (estimate, exact)]
    return {
        "units": changed.sum(),
        "cells a unit": estimate.outcome.rescoring.sampled_cells or "all",
        "mean change": np.abs(scores - today)[changed].mean(),
        "mean error": error.mean(),
        "99th percentile": np.quantile(error, 0.99),
        "other zone %": 100 * np.mean(zones[0] != zones[1]),
        **{
            f"{way}, {name}": np.count_nonzero(moves(codes, exact.outcome.unit_zones[0][changed]))
            for way, moves in (("up", np.greater), ("down", np.less))
            for name, codes in zip(("estimate", "exact"), zones, strict=True)
        },
        "high km²": estimate.high_km2[1],
        "exact km²": exact.high_km2[1],
    }


def main() -> None:
    """Print a row for each change."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("changes", nargs="*", default=["clear_forest", "wetter"])
    parser.add_argument("--run", default="ensemble")
    arguments = parser.parse_args()
    options = scenario_options(*open_mapped_run(arguments.study, arguments.run, silent))
    presets = {preset.key: preset.change for preset in options.presets}
    changes = {name: presets.get(name) or Scale(factor=name, percent=20) for name in arguments.changes}
    rows = {name: compare(arguments.study, arguments.run, change) for name, change in changes.items()}
    print(pd.DataFrame.from_dict(rows, orient="index").to_string(float_format="{:.4f}".format))


if __name__ == "__main__":
    main()
