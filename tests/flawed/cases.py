"""Simulated hills whose true density of landslides is known, and an assessment of the maps made on them."""

from dataclasses import dataclass, field

import geopandas as gpd
import numpy as np
import rasterio
import shapely
import tomli_w
from affine import Affine
from rasterio.warp import Resampling, reproject
from scipy import ndimage

import slopewise

CRS = "EPSG:32633"


def steep_and_shaded(slope_deg, northness, curvature):
    """Failure sets in around 28 degrees, and is likelier on slopes that face north."""
    return np.exp(0.5 * northness) / (1 + np.exp((28 - slope_deg) / 4))


def steep_spurs(slope_deg, northness, curvature):
    """Failure grows with slope, and is likelier on convex ground, as when shaking sets it off."""
    return np.minimum(slope_deg, 45) ** 2.5 * np.exp(0.5 * curvature) + 1


@dataclass
class SimulatedTerrain:
    """Ridged fractal terrain. Change `heights` or `true_density` before calling `study` to make a case."""

    seed: int = 0
    law: object = steep_and_shaded
    side: int = 240
    cell_m: float = 25.0
    heights: np.ndarray = field(init=False)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.transform = Affine(self.cell_m, 0, 400_000, 0, -self.cell_m, 5_100_000)
        shape = sum(-np.abs(self.smooth_noise(cells)) * cells for cells in (16, 8, 4))
        shape = ndimage.gaussian_filter(shape, 1)
        self.heights = 2000 + shape * np.tan(np.radians(23)) / np.median(
            np.hypot(*np.gradient(shape, self.cell_m))
        )
        southward, eastward = np.gradient(self.heights, self.cell_m)
        rise = np.hypot(southward, eastward)
        self.slope_deg = np.degrees(np.arctan(rise))
        bulge = -ndimage.gaussian_laplace(self.heights, 2)
        self.true_density = self.law(
            self.slope_deg, southward / (rise + 1e-9), np.clip(bulge / bulge.std(), -2, 2)
        )

    def smooth_noise(self, cells):
        """Return smooth noise of unit spread, which varies over about this many cells."""
        noise = ndimage.gaussian_filter(self.rng.normal(size=(self.side, self.side)), cells, mode="wrap")
        return (noise - noise.mean()) / noise.std()

    def sample_landslides(self, count=400, where=1):
        """Draw the rows and columns of landslides from the true density, within a mask if one is given."""
        density = np.nan_to_num(self.true_density * where).ravel()
        return np.unravel_index(
            self.rng.choice(density.size, count, p=density / density.sum()), self.true_density.shape
        )

    def points(self, rows, columns):
        return shapely.points(np.column_stack(rasterio.transform.xy(self.transform, rows, columns)))

    def write_raster(self, path, values):
        height, width = values.shape
        placed = {"crs": CRS, "transform": self.transform, "nodata": np.nan}
        with rasterio.open(path, "w", "GTiff", width, height, 1, dtype="float32", **placed) as raster:
            raster.write(np.float32(values), 1)

    def study(self, folder, shapes, columns=None, rasters=None, **settings):
        """Write a study of these landslides. `rasters` become continuous factors, by name."""
        folder.mkdir(parents=True, exist_ok=True)
        gpd.GeoDataFrame(columns, geometry=list(shapes), crs=CRS).to_file(folder / "landslides.gpkg")
        for name, values in {"dem": self.heights, **(rasters or {})}.items():
            self.write_raster(folder / f"{name}.tif", values)
        factors = [{"name": name, "path": f"{name}.tif", "kind": "continuous"} for name in rasters or {}]
        keys = {"dem": "dem.tif", "inventory": "landslides.gpkg"} | settings
        keys["factors"] = factors + settings.get("factors", [])
        (folder / "study.toml").write_text(tomli_w.dumps(keys))
        return slopewise.Study.open(folder)

    def assess(self, study, model="logistic"):
        """Train a model, and compare its map with the true density wherever that is not NaN."""
        [run] = slopewise.run_study(study, models=[model])
        (scores, _), (zones, tags) = (
            self._on_own_grid(run.folder(study.results) / name)
            for name in ("susceptibility.tif", "zones.tif")
        )
        known = np.isfinite(self.true_density)
        mapped = known & np.isfinite(scores)
        density = self.true_density[mapped] / self.true_density[mapped].sum()
        ranks = scores[mapped].argsort().argsort()

        def share_in(*names):
            codes = [int(tag.removeprefix("ZONE_")) for tag, name in tags.items() if name in names]
            return float(density[np.isin(zones[mapped], codes)].sum())

        return MapAssessment(
            run,
            reported_auc=run.scores.test["auc"],
            true_auc=float(density @ (ranks + 0.5) / len(ranks)),
            share_in_high=share_in("High", "Very high", "Mapped landslide"),
            share_in_low=share_in("Low", "Very low"),
            mapped_share=mapped.sum() / known.sum(),
        )

    def _on_own_grid(self, path):
        values = np.full(self.true_density.shape, np.nan, np.float32)
        target = {"dst_transform": self.transform, "dst_crs": CRS, "dst_nodata": np.nan}
        with rasterio.open(path) as raster:
            reproject(rasterio.band(raster, 1), values, resampling=Resampling.nearest, **target)
            return values, raster.tags() | raster.tags(1)


@dataclass(frozen=True)
class MapAssessment:
    """How good a map is. `share_in_*` are shares of the true landslides, and `mapped_share` is of the ground."""

    run: object
    reported_auc: float
    true_auc: float
    share_in_high: float
    share_in_low: float
    mapped_share: float

    def assert_as_good_as(self, clean):
        assert self.true_auc >= clean.true_auc - 0.02
        assert self.reported_auc <= self.true_auc + 0.04
        assert self.share_in_high >= 0.73 and self.share_in_low <= 0.09 and self.mapped_share > 0.99
