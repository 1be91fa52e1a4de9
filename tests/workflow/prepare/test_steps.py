import re

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import slopewise
from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.workflow.prepare.steps import prepare
from tests.simulated import copy_study_to, write_raster_like


def with_factor(study, path, **options):
    return study.changed(
        factors=[
            *study.settings.factors,
            {"name": "extra", "path": str(path), "kind": "continuous", **options},
        ]
    )


def test_non_landslides_are_many_even_inside_the_area_and_off_the_landslides(valley):
    samples = prepare(Study.open(valley)).samples
    stable = shapely.points(samples.xy[~samples.label])
    area, slides = (
        gpd.read_file(valley / name).union_all() for name in ("mapped_area.gpkg", "landslides.gpkg")
    )
    shapely.prepare([area, slides])
    assert (
        len(stable) == 20_000
        and shapely.intersects(area, stable).all()
        and not shapely.intersects(slides, stable).any()
    )
    west, south, east, north = area.bounds
    half = shapely.box(west, south, (west + east) / 2, north)
    assert shapely.contains(half, stable).mean() == pytest.approx(
        area.intersection(half).area / area.area, abs=0.02
    )
    assert samples.area_m2.sum() == pytest.approx(area.area, rel=0.05)


@pytest.mark.parametrize(("sample_at", "more"), [("middle", 1.3), ("source", 1.1)])
def test_several_samples_of_a_landslide_weigh_as_one(valley, sample_at, more):
    study = Study.open(valley).changed(corrections={"sample_at": sample_at})
    one = prepare(study)
    several = prepare(study.changed(inventory={"path": "landslides.gpkg", "samples_per_landslide": 8}))
    assert several.samples.label.sum() > more * one.samples.label.sum()
    assert several.landslide_count == pytest.approx(one.landslide_count, abs=2)


def test_own_non_landslides_are_trained_on_but_never_scored(valley, tmp_path):
    study = Study.open(valley)
    usual = prepare(study).samples
    gpd.GeoSeries.from_xy(*(usual.xy[~usual.label][::100] + 30).T, crs=study.settings.crs).to_file(
        tmp_path / "own.gpkg"
    )
    samples = prepare(study.changed(non_landslides=str(tmp_path / "own.gpkg"))).samples
    assert 180 < (samples.trainable & ~samples.label).sum() <= 200
    np.testing.assert_array_equal(samples.xy[samples.scorable], usual.xy)


def test_an_unfilled_small_layer_is_named_and_blanks_the_map_until_it_is_switched_off(valley, tmp_path):
    study = with_factor(
        Study.open(valley), write_raster_like(valley / "dem.tif", tmp_path / "north.tif", lambda v: v[:130])
    ).changed(corrections={"fill_gaps": False})
    [run] = slopewise.run_study(study, tmp_path, ["logistic"])
    assert "north.tif (extra) covers only 50%" in run.notes[0] and "lacks a factor" in run.notes[1]
    with rasterio.open(tmp_path / "logistic" / "susceptibility.tif") as raster:
        assert np.isfinite(raster.read(1)).mean(axis=1)[[0, 129, 130, -1]].tolist() == [1, 1, 0, 0]
    assert (
        prepare(study.with_screening(["extra"], use=False)).warnings == prepare(Study.open(valley)).warnings
    )


def test_an_unfilled_layer_that_leaves_too_few_landslides_is_blamed(valley, tmp_path):
    study = with_factor(
        Study.open(valley),
        write_raster_like(valley / "dem.tif", tmp_path / "sliver.tif", lambda v: v[:20, :20]),
    ).changed(corrections={"fill_gaps": False})
    with pytest.raises(InputError, match=r"sliver\.tif \(extra\) covers only 1%"):
        slopewise.run_study(study, tmp_path, ["logistic"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"screening": {"Slope": {"use": False}}}, "settings for 'Slope', which is not one of its factors"),
        ({"screening": {"slope": {"method": "typed"}}}, "no breaks yet"),
        ({"dem": None, "terrain": ["slope"]}, "has no DEM"),
        ({"dem": {"path": "dem.tif", "swap_xy": True}}, "`swap_xy` does not apply"),
        ({"area": {"path": "mapped_area.gpkg", "nodata": 0}}, "`nodata` does not apply"),
        (
            {"factors": [{"name": "a", "path": "pga.tif", "kind": "continuous", "column": "b"}]},
            "no column 'b'",
        ),
    ],
)
def test_a_setting_that_could_have_no_effect_is_refused(valley, changes, message):
    with pytest.raises(InputError, match=message):
        slopewise.screen_factors(
            Study.open(valley).changed(**{"terrain": ["slope"], "factors": []} | changes)
        )


def test_a_dem_of_one_height_is_refused(valley, tmp_path):
    level = write_raster_like(valley / "dem.tif", tmp_path / "level.tif", lambda v: 0 * v + 50)
    with pytest.raises(InputError, match=r"level\.tif has one height"):
        prepare(Study.open(valley).changed(dem=str(level)))
    with pytest.raises(InputError, match="one height"):
        slopewise.cut_units(level, tmp_path)


def test_a_dem_alone_gives_its_factors(valley, tmp_path):
    (tmp_path / "study.toml").write_text(f"dem = '{valley / 'dem.tif'}'\nterrain = ['slope', 'tri']")
    screening = slopewise.screen_factors(tmp_path, tmp_path)
    assert sorted(path.name for path in tmp_path.glob("factors/*")) == ["slope.tif", "tri.tif"]
    assert screening.correlations.loc["slope", "tri"] > 0.9 and not (tmp_path / "frequency.csv").exists()


def test_columns_that_describe_the_landslide_are_no_factors(tmp_path):
    slid, steep = np.arange(60) % 2, np.random.default_rng(0).random(60)
    columns = {
        "steep": steep + slid,
        "volume": steep * slid,
        "movement": np.where(slid, ["fall", "flow", "slip"] * 20, ""),
    }
    pd.DataFrame(columns | {"landslide": slid}).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "study.toml").write_text('table = "t.csv"\nlabel = "landslide"')
    prepared = prepare(Study.open(tmp_path))
    assert [factor.name for factor in prepared.samples.factors] == ["steep"]
    assert "restatement of the label: volume, movement" in " ".join(prepared.input_log_lines).replace('"', "")


def test_renumbering_classes_changes_no_score(valley, tmp_path):
    scores = []
    for codes in ([1, 2, 3], [70, 5, 12]):

        def classes(pga, codes=codes):
            return np.array(codes)[np.searchsorted(np.quantile(pga, [0.2, 0.5]), pga)]

        path = write_raster_like(valley / "pga.tif", tmp_path / f"{codes[0]}.tif", classes)
        study = with_factor(Study.open(valley), path, kind="categorical")
        [run] = slopewise.run_study(
            study, tmp_path / "out", [slopewise.ModelEntry(model="mlp", budget="quick")]
        )
        scores.append(run.scores)
    assert scores[0] == scores[1]


def test_ndvi_comes_from_two_bands_and_no_dem_is_needed(valley, tmp_path):
    red = write_raster_like(valley / "pga.tif", tmp_path / "red.tif", lambda v: v)
    nir = write_raster_like(valley / "pga.tif", tmp_path / "nir.tif", lambda v: 3 * v)
    factors = [{"name": "green", "kind": "ndvi", "path": str(red), "nir": str(nir)}]
    samples = prepare(Study.open(valley).changed(dem=None, factors=factors)).samples
    assert [factor.name for factor in samples.factors] == ["green"]
    np.testing.assert_allclose(samples.values, 0.5, atol=1e-6)


def test_a_temporal_split_trains_on_the_earlier_landslides_alone(valley):
    slides, study = gpd.read_file(valley / "landslides.gpkg"), Study.open(valley)
    day = np.sort(slides["date"].astype("datetime64[s]"))[len(slides) * 2 // 3].astype("datetime64[D]")
    prepared = prepare(study.changed(validation={"scheme": "temporal", "date": day.item()}))
    samples = prepared.samples
    assert ((samples.sites.dates >= day) == (prepared.folds.fold[samples.site_rows] == 0)).all()
    assert not (samples.trainable & samples.scorable).any()
    # Where a landslide is yet to come, the ground can be drawn as stable.
    later = slides[slides["date"].astype("datetime64[s]") >= day].union_all()
    assert shapely.contains_xy(later, *samples.xy[samples.trainable & ~samples.label].T).any()


def test_a_test_inventory_is_scored_in_its_own_area_without_repeats(valley, tmp_path):
    study, slides = copy_study_to(valley, tmp_path), gpd.read_file(valley / "landslides.gpkg")
    is_west = slides.centroid.x < slides.centroid.x.median()
    slides.iloc[::2].to_file(study.folder / "train.gpkg")
    slides[is_west].to_file(study.folder / "test.gpkg")
    west = gpd.GeoSeries([shapely.box(*slides[is_west].total_bounds)], crs=slides.crs)
    west.to_file(study.folder / "west.gpkg")
    prepared = prepare(
        study.changed(inventory="train.gpkg", test_inventory="test.gpkg", test_area="west.gpkg")
    )
    samples = prepared.samples
    assert prepared.folds.scheme == "test_inventory"
    repeats = int(re.search(r"Left out (\d+) test landslides on top of", " ".join(prepared.warnings))[1])
    assert (
        repeats >= is_west[::2].sum()
        and samples.landslides[samples.scorable].sum() == is_west.sum() - repeats
    )
    assert shapely.intersects_xy(west[0], *samples.xy[samples.scorable].T).all()


def test_the_factor_tables_count_only_landslides_of_the_ground_that_they_count(valley, tmp_path):
    study, slides = copy_study_to(valley, tmp_path), gpd.read_file(valley / "landslides.gpkg")
    area = gpd.read_file(valley / "mapped_area.gpkg")
    (west, south, east, north), middle = area.total_bounds, slides.centroid.x.median()
    area.clip((west, south, middle, north)).to_file(study.folder / "west.gpkg")
    area.clip((middle, south, east, north)).to_file(study.folder / "east.gpkg")
    slides[slides.centroid.x > middle + 300].to_file(study.folder / "test.gpkg")
    slides[slides.centroid.x < middle - 300].to_file(study.folder / "train.gpkg")
    alone = study.changed(inventory="train.gpkg", area="west.gpkg")
    tested = slopewise.screen_factors(alone.changed(test_inventory="test.gpkg", test_area="east.gpkg"))
    untested = slopewise.screen_factors(alone)
    pd.testing.assert_frame_equal(tested.frequency, untested.frequency)
    pd.testing.assert_frame_equal(tested.collinearity, untested.collinearity)


def test_test_files_that_the_scheme_does_not_score_on_are_named(valley):
    study, files = Study.open(valley), {"test_area": "districts.gpkg"}
    assert "districts.gpkg is not used" in " ".join(prepare(study.changed(**files)).warnings)
    files["test_inventory"] = "buildings.gpkg"
    assert "not " not in " ".join(prepare(study.changed(**files)).warnings)
    warnings = " ".join(prepare(study.changed(**files, validation={"scheme": "spatial"})).warnings)
    assert (
        "districts.gpkg is not used" in warnings and "buildings.gpkg is not used for the scores" in warnings
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_temporal_split_takes_landslides_of_several_samples(valley):
    inventory = {"path": "landslides.gpkg", "date": "date", "samples_per_landslide": 5}
    validation = {"scheme": "temporal", "date": "2021-01-01"}
    prepared = prepare(Study.open(valley).changed(inventory=inventory, validation=validation))
    assert ((prepared.folds.fold == 0) == prepared.samples.scorable).all()
