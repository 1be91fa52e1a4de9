"""What the default slope units cost in accuracy, against cells: python -m benchmarks.unit_accuracy

Each real study with a DEM is covered with a checkerboard. The default model is trained from the DEM alone on the
landslides and the ground of the white squares, once in a study of cells and once in one of default slope units.
Both maps are then scored alike: by the AUC of the landslides on the black squares against the searched cells there,
plains included. Each landslide is the point at which the whole study samples it.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np
import rasterio
import shapely
from numpy.typing import NDArray
from rasterio import features

import slopewise
from benchmarks.ensemble import real_studies
from slopewise.arrays import Ids, Values
from slopewise.evaluation.curves import weighted_auc
from slopewise.study.folder import Study
from slopewise.study.runs.reading import SUSCEPTIBILITY_FILE
from slopewise.study.settings.study import StudySettings
from slopewise.units.cells import SEARCHED, CellUnits
from slopewise.workflow.prepare.steps import prepare

STUDIES = "Balakot", "Ecuador", "Iguaná", "Hungary"
SQUARES = 8  # along the shorter side of the DEM
LIMIT, AIM = 0.07, 0.05


@dataclass(frozen=True)
class Checkerboard:
    """A study of the squares of one colour, with the cells of the hidden landslides and a mask of the hidden ground."""

    study: Study
    landslides: Ids
    ground: NDArray[np.bool_]

    @classmethod
    def write(cls, whole: Study, folder: Path, colour: int = 0) -> "Checkerboard":
        """Write the landslides and the searched ground of the squares of one colour, 0 or 1, into a folder."""
        prepared = prepare(whole.changed(factors=[]))
        cells, xy, dem = prepared.mapped_units, prepared.samples.sites.xy, whole.settings.dem
        assert isinstance(cells, CellUnits) and xy is not None and dem is not None
        grid, searched = cells.grid, cells.states.read() >= SEARCHED
        is_shown = (np.indices(grid.shape) // (min(grid.shape) // SQUARES)).sum(axis=0) % 2 == colour
        slides, area = grid.cells_at(xy), searched & is_shown
        outlines = features.shapes(area.astype(np.uint8), area, transform=grid.transform)
        folder.mkdir(parents=True, exist_ok=True)
        for name, shapes in {
            "landslides": shapely.points(xy[is_shown.flat[slides]]),
            "area": [shapely.geometry.shape(outline) for outline, _ in outlines],
        }.items():
            geopandas.GeoSeries(shapes, crs=grid.crs).to_file(folder / f"{name}.gpkg")
        files = {
            "dem": dem.model_dump() | {"path": str(whole.source(dem).path)},
            "inventory": "landslides.gpkg",
            "area": "area.gpkg",
        }
        study = Study(folder / "study.toml", StudySettings.model_validate(files))
        return cls(study, slides[~is_shown.flat[slides]], searched & ~is_shown)

    def train(self, kind: str) -> Values:
        """Train the default model on cells or on slope units, and return its map."""
        study, out = self.study.changed(units={"kind": kind}), self.study.path.parent / kind
        [run] = slopewise.run_study(study, out, ["ensemble"])
        with rasterio.open(run.folder(out) / SUSCEPTIBILITY_FILE) as dataset:
            return dataset.read(1)

    def auc(self, scores: Values) -> float:
        """Return the AUC of a map on the hidden squares. Ground that it leaves blank ranks lowest."""
        ranked = np.nan_to_num(np.concatenate([scores.flat[self.landslides], scores[self.ground]]), nan=-1)
        is_landslide = np.arange(len(ranked)) < len(self.landslides)
        return weighted_auc(ranked, is_landslide.astype(float), (~is_landslide).astype(float))


def main() -> None:
    """Print each study's two scores and the mean difference, and exit with an error if that is above the limit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--colour", type=int, choices=(0, 1), default=0, help="1 trains on the black squares")
    colour, losses = parser.parse_args().colour, []
    print("| study | hidden landslides | cells | slope units | loss | units | median unit (ha) |")
    print("|---|---|---|---|---|---|---|")
    for name in STUDIES:
        with tempfile.TemporaryDirectory() as folder:
            board = Checkerboard.write(real_studies()[name], Path(folder), colour)
            cells, units = (board.auc(board.train(kind)) for kind in ("cells", "slope_units"))
            unit_map = prepare(board.study.changed(units={"kind": "slope_units"})).study_units.unit_map
        assert unit_map is not None
        losses.append(cells - units)
        print(
            f"| {name} | {len(board.landslides):,} | {cells:.3f} | {units:.3f} | {cells - units:.3f} | "
            f"{unit_map.count:,} | {np.median(unit_map.area_m2) / 1e4:.2g} |",
            flush=True,
        )
    print(f"\nThe mean loss is {np.mean(losses):.3f}. The limit is {LIMIT}, and the aim {AIM}.")
    raise SystemExit(bool(np.mean(losses) > LIMIT))


if __name__ == "__main__":
    main()
