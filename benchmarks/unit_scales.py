"""The time to show a trained run on slope units of a new size: python -m benchmarks.unit_scales

Each size is new to the cache, so its time covers cutting the units, scoring them, testing them on the held-out
landslides, and writing both GeoTIFFs. The reach of debris, which the Map page draws by default, is timed apart. None of
this depends on the model, so a quick one is trained. The first switch of a run does depend on it: it takes as long as
one map for each fold. The target is 1 s for a new size, on Balakot and on 70,000 units.
"""

import argparse
import time
from pathlib import Path

from benchmarks.mapping import workspace
from benchmarks.studies import study_folder
from slopewise.examples.valley import write_valley
from slopewise.study.folder import Study
from slopewise.study.runs.reading import read_runs
from slopewise.study.settings.models import ModelEntry
from slopewise.workflow.maps.masks import runout_mask
from slopewise.workflow.maps.shown_units import offered_thresholds
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.settings_edits import with_shown_units
from slopewise.workflow.training.run import run_study

COUNTY_SIZE = 1890  # cells of 30 m a side: the area of the slope-unit paper's county
COUNTY_UNITS = {"kind": "slope_units", "count": 70_000}


def open_study(home: Path, name: str) -> Study:
    """Return Balakot on cells or the county on slope units, writing and training it unless it is there."""
    if name == "county" and not (home / name).exists():
        write_valley(home / name, size=COUNTY_SIZE)
        Study.open(home / name).changed(units=COUNTY_UNITS).save()
    study = Study.open(study_folder(home, name))
    if not read_runs(study.results):
        run_study(study, models=[ModelEntry(model="logistic", learn_on="cells")])
    return study


def measure(study: Study, name: str) -> None:
    """Print the time of the first switch, and of each new size after it."""
    prepared, run = prepare(study), read_runs(study.results)[0]
    assert prepared.layers is not None
    thresholds, own = offered_thresholds(study, prepared)[::2], prepared.study_units.unit_map
    if own and own.threshold_m2:
        thresholds = [own.threshold_m2] * 3 + thresholds[2:]
    print(f"\n{name}: {prepared.layers.grid.size:,} cells")
    for step, threshold_m2 in enumerate([thresholds[-1], *thresholds]):
        unseen_m2 = threshold_m2 + time.time() % 1  # too little to matter, but new to a cache that was kept
        shown = with_shown_units(study, shown_on="slope_units", unit_threshold_m2=unseen_m2)
        started, cpu_started = time.perf_counter(), time.process_time()
        zones = classify_zones(shown, run, prepared)
        zoned, cpu = time.perf_counter(), time.process_time() - cpu_started
        runout_mask(shown, zones, prepared)
        print(
            f"{'a new size' if step else 'the first switch':>18}{zones.shown_on:>22}{zoned - started:6.2f} s "
            f"({cpu:.2f} s of CPU), debris {time.perf_counter() - zoned:.2f} s, capture {zones.held_out_capture:.3f}"
        )


def main() -> None:
    """Time each named study."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["balakot", "county"], help="default: balakot county")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the studies and their cache")
    arguments = parser.parse_args()
    with workspace(arguments.keep) as home:
        for name in arguments.names:
            measure(open_study(home, name), name)


if __name__ == "__main__":
    main()
