import tomllib

import numpy as np
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely
from rasterio.features import rasterize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from slopewise.errors import CancelledError, InputError
from slopewise.examples import EXAMPLES
from slopewise.examples.valley import write_valley
from slopewise.examples.valley.true_model import log_landslide_rate
from slopewise.geodata.grid import Grid
from slopewise.geodata.layer import write_layer
from slopewise.storage.cache import Cache
from slopewise.terrain.derive import derive_terrain
from slopewise.terrain.distance import distance_to_features
from slopewise.terrain.interpolation import interpolate_gauges
from slopewise.terrain.registry import TERRAIN_FACTORS


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples") / "valley"
    EXAMPLES["valley"].write(folder, lambda event: None)
    return folder


def features(folder, name):
    return pyogrio.read_dataframe(folder / f"{name}.gpkg")


def band(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


@pytest.fixture(scope="module")
def samples(valley, tmp_path_factory):
    """Every listed factor, read back from the files, at the landslides and all over the mapped area."""
    scratch = tmp_path_factory.mktemp("factors")
    with rasterio.open(valley / "dem.tif") as dataset:
        grid = Grid(str(dataset.crs), dataset.bounds.left, dataset.bounds.top, 30, *dataset.shape)
    dem = write_layer(scratch / "dem.tif", grid, [(slice(None), band(valley / "dem.tif"))])
    slides = grid.cells_at(shapely.get_coordinates(features(valley, "landslides").centroid))
    others = np.random.default_rng(0).integers(grid.size, size=1100)
    others = others[shapely.contains_xy(features(valley, "mapped_area").geometry[0], grid.centres(others))]
    cells = np.concatenate([slides, others])

    standard = [name for name, factor in TERRAIN_FACTORS.items() if factor.standard]
    table = {name: layer.at(cells) for name, layer in derive_terrain(dem, standard, Cache(scratch)).items()}
    for factor in tomllib.loads((valley / "study.toml").read_text())["factors"]:
        path, out = valley / factor["path"], scratch / "factor.tif"
        if factor["kind"] == "continuous":
            with rasterio.open(path) as dataset:
                values = np.concatenate(list(dataset.sample(grid.centres(cells))))
        elif factor["kind"] == "interpolated":
            gauges = pd.read_csv(path)
            values = interpolate_gauges(
                gauges[["x", "y"]], gauges[factor["column"]], grid, out, factor["method"]
            ).at(cells)
        elif factor["kind"] == "distance":
            values = distance_to_features(list(features(valley, path.stem).geometry), grid, out).at(cells)
        else:
            polygons = features(valley, path.stem)
            owner = rasterize(
                zip(polygons.geometry, polygons.index, strict=True), grid.shape, transform=grid.transform
            )
            values = polygons[factor["column"]].to_numpy()[owner.flat[cells]]
        table[factor["name"]] = values
    return pd.DataFrame(table), np.arange(len(cells)) < len(slides), grid.centres(cells)


def test_the_landslides_follow_the_law_as_a_study_would_read_it(samples):
    table, is_landslide, _ = samples
    assert roc_auc_score(is_landslide, log_landslide_rate(table)) > 0.88


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_network_clearly_beats_logistic_regression_on_held_out_regions(samples):
    table, is_landslide, xy = samples
    bearing = np.radians(table["aspect"])
    inputs = pd.get_dummies(table.assign(aspect=np.cos(bearing), eastness=np.sin(bearing))).fillna(0)
    regions = pd.qcut(xy[:, 0], 5, labels=False)
    logistic, network = (
        cross_val_score(
            make_pipeline(StandardScaler(), model),
            inputs,
            is_landslide,
            groups=regions,
            cv=GroupKFold(5),
            scoring="roc_auc",
        ).mean()
        for model in (
            LogisticRegression(),
            MLPClassifier([16], alpha=1, learning_rate_init=0.01, random_state=0),
        )
    )
    assert 0.7 < logistic < network - 0.04


def test_slopes_face_every_way_with_no_liking_for_the_axes_of_the_grid(valley):
    bearing = np.arctan2(*np.gradient(band(valley / "dem.tif")))
    for fold in 4, 8:
        assert abs(np.exp(1j * fold * bearing).mean()) < 0.06


def test_landslides_are_dated_polygons_of_varied_size_in_the_mapped_area(valley):
    slides = features(valley, "landslides")
    assert 200 < len(slides) < 1000
    assert slides.is_valid.all()
    assert slides.area.min() < 30**2 < 10_000 < slides.area.max()
    assert slides["date"].nunique() == 5
    assert slides.centroid.within(features(valley, "mapped_area").geometry[0].buffer(15)).all()


def test_districts_cover_the_county_and_its_people_live_in_its_buildings(valley):
    districts = features(valley, "districts")
    assert districts["name"].is_unique
    assert districts.area.sum() == districts.union_all().area == 15_000**2
    assert band(valley / "population.tif").sum() == features(valley, "buildings")["residents"].sum() > 1000


def test_every_file_says_that_it_is_simulated(valley):
    for path in valley.iterdir():
        assert b"Simulated" in path.read_bytes(), path.name


@pytest.mark.parametrize("size", [64, 101])
def test_a_seed_gives_one_county_at_any_size(tmp_path, size):
    counties = []
    for name, seed in ("first", 3), ("same", 3), ("other", 4):
        write_valley(tmp_path / name, size=size, seed=seed)
        heights = band(tmp_path / name / "dem.tif")
        assert heights.shape == (size, size)
        counties.append((heights.tobytes(), list(features(tmp_path / name, "landslides").geometry)))
    assert counties[0] == counties[1] != counties[2]


def test_cancelling_leaves_nothing_behind(tmp_path):
    def cancel_late(event):
        if event.fraction > 0.8:
            raise CancelledError

    with pytest.raises(CancelledError):
        write_valley(tmp_path / "valley", cancel_late, size=64)
    assert not any(tmp_path.iterdir())


def test_an_existing_study_is_never_overwritten(tmp_path):
    (tmp_path / "study.toml").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        write_valley(tmp_path, size=64)
    assert (tmp_path / "study.toml").read_text() == "mine"


@pytest.mark.parametrize("size", [10, 10_001])
def test_a_size_past_the_limits_is_refused(tmp_path, size):
    with pytest.raises(InputError, match="64 to 10,000"):
        write_valley(tmp_path, size=size)
