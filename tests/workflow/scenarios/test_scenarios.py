import shutil
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import torch

import slopewise
from slopewise.errors import InputError
from slopewise.geodata.layer import write_layer
from slopewise.geodata.writing import export_layer
from slopewise.mapping.what_if import NO_ANSWER, OUT_OF_RANGE
from slopewise.mapping.zones.definitions import LANDSLIDE
from slopewise.screening.encoding import Encoder
from slopewise.study.folder import Study
from slopewise.study.runs.reading import Run
from slopewise.study.scenarios import (
    AddRoad,
    DesignDem,
    Reclass,
    Replace,
    Scale,
    Scenario,
    ScenarioArea,
    Shift,
    save_scenario,
)
from slopewise.workflow.prepare.model_inputs import with_context_factors
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.prepare.steps import prepare
from slopewise.workflow.runs.trained import load_trained_run
from slopewise.workflow.scenarios.factors import changeable_factors
from slopewise.workflow.scenarios.options import scenario_options
from slopewise.workflow.scenarios.run import run_saved_scenarios, run_scenario
from slopewise.workflow.scenarios.tables import compare_scenarios, exposure_change


def read(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


@dataclass
class Case:
    study: Study
    run: Run
    prepared: Prepared

    @classmethod
    def trained(cls, study, model="logistic"):
        return cls(study, slopewise.run_study(study, models=[model])[0], prepare(study))

    @property
    def options(self):
        return scenario_options(self.study, self.run, self.prepared)

    def attempt(self, *changes, area=None):
        return run_scenario(
            self.study, self.run, self.prepared, Scenario(name="a", changes=changes, area=area)
        )

    def points(self, *shares):
        """Places given as shares of the grid's width and height, from its north-west corner."""
        grid = self.prepared.grid
        sides = np.array([grid.width, -grid.height]) * grid.cell_m
        return (np.array(shares) * sides + (grid.west, grid.north)).tolist()

    def west_half(self):
        return ScenarioArea(polygon=self.points((0, 0), (0.5, 0), (0.5, 1), (0, 1)))

    def raster(self, name, values, like):
        layer = self.prepared.layers.factors[like]
        metadata = {"scale": layer.scale, "classes": layer.classes}
        scratch = write_layer(self.study.cache.path(name), layer.grid, [(slice(None), values)], **metadata)
        export_layer(scratch, self.study.folder / name)
        return name

    def mapped_afresh(self, name, **entry):
        """The run's scores for a study that was given the changed layer from the start."""
        factors = [
            {"name": name, **entry} if one.name == name else one for one in self.study.settings.factors
        ]
        return self.scores_of(prepare(self.study.changed(factors=factors)).mapped_units)

    def scores_of(self, units):
        final = load_trained_run(self.study, self.run, self.prepared).final
        return np.vstack(
            [strip for _, strip in units.rasterize(lambda v: final.predict(v, torch.device("cpu")))]
        )


@pytest.fixture(scope="module")
def cases(valley, tmp_path_factory):
    def copy():
        return Study.open(shutil.copytree(valley, tmp_path_factory.mktemp("what-if") / "valley"))

    cells, polygons = Case.trained(copy()), copy()
    x, y = np.array(cells.points(*(np.indices((26, 26)).reshape(2, -1).T / 26))).T
    plots = shapely.box(x, y - 300, x + 300, y)
    columns = {"wetness": np.random.default_rng(0).random(len(plots))}
    gpd.GeoDataFrame(columns, geometry=plots, crs=cells.prepared.grid.crs).to_file(
        polygons.folder / "plots.gpkg"
    )
    factors = [*polygons.settings.factors, {"name": "wetness", "column": "wetness"}]
    return {
        "cells": cells,
        "slope_units": Case.trained(copy().changed(units={"kind": "slope_units", "threshold_m2": 30_000})),
        "polygons": Case.trained(
            polygons.changed(units={"kind": "polygons", "path": "plots.gpkg"}, factors=factors)
        ),
    }


@pytest.fixture(scope="module")
def averaged(cases):
    """The default model on slope units, which learns on their cells."""
    study = cases["slope_units"].study.changed(
        models=[{"model": "ensemble", "budget": "quick"}], validation={"folds": 2}
    )
    return Case.trained(study, "ensemble")


@pytest.fixture(params=["cells", "slope_units", "polygons"])
def case(cases, request):
    return cases[request.param]


@pytest.fixture
def cells(cases):
    return cases["cells"]


@pytest.mark.parametrize("changes", [(), (Scale(factor="rainfall", percent=0), Shift(factor="pga", by=0))])
def test_an_empty_scenario_changes_nothing_exactly(case, changes):
    result = case.attempt(*changes)
    np.testing.assert_array_equal(read(result.scores_path), read(result.before.scores_path))
    np.testing.assert_array_equal(read(result.zones_path), read(result.before.path))
    assert result.transition_table.empty and not result.warnings
    assert not exposure_change(case.study, result).filter(like="_change").to_numpy().any()


@pytest.mark.parametrize(
    ("folds", "mean", "warning"),
    [
        # Their standard deviation is 0.01, so the jackknife's error is 0.02, and t is 2.776 for five folds.
        ((0.045, 0.055, 0.06, 0.065, 0.075), 0.056, None),
        ((0.045, 0.055, 0.06, 0.065, 0.075), 0.055, "too weak"),
        ((-0.029, -0.029, -0.029, -0.036, -0.02), -0.019, "too weak"),
        ((0.3, 0.3, 0.3, 0.3, -0.001), 0.9, "disagree"),
        ((0.2,), 0.2, "one split"),
    ],
)
def test_a_direction_that_cannot_be_told_from_chance_is_called_so_first(cells, folds, mean, warning):
    result = cells.attempt(Scale(factor="rainfall", percent=20))
    outcome = replace(result.outcome, rescoring=replace(result.outcome.rescoring, mean_change=mean))
    vars(outcome)["fold_changes"] = folds
    result = replace(result, outcome=outcome)
    assert ("Do not rely" in result.warnings[0]) == bool(warning)
    assert (warning or "lie outside") in result.warnings[0]
    assert compare_scenarios(cells.study, [result])["direction"][0] == ("Not sure" if warning else "Firm")


def test_a_change_in_an_area_equals_mapping_a_study_that_had_the_changed_layer(case):
    rain = case.prepared.layers.factors["rainfall"].read()
    rain[:, : rain.shape[1] // 2] *= np.float32(1.2)
    expected = case.mapped_afresh(
        "rainfall", kind="continuous", path=case.raster("wet.tif", rain, "rainfall")
    )
    scaled = case.attempt(Scale(factor="rainfall", percent=20, area=case.west_half()))
    uncut = np.ones(rain.shape, bool)
    if unit_map := scaled.before.unit_map:
        numbers = unit_map.numbers()
        uncut = ~np.isin(numbers, np.intersect1d(numbers[:, :130], numbers[:, 130:]))
    for result in scaled, case.attempt(Replace(factor="rainfall", file="wet.tif")):
        np.testing.assert_allclose(read(result.scores_path)[uncut], expected[uncut], atol=1e-5)
    assert np.nanmax(np.abs(read(scaled.difference_path))) > 0.01


def test_the_default_model_answers_on_units_as_on_their_cells(averaged):
    area = averaged.west_half()
    clear = next(one for one in averaged.options.presets if one.key == "clear_forest").change
    changes = Shift(factor="pga", by=0.1), clear
    on_units = averaged.attempt(*changes, area=area)
    on_cells = replace(averaged, study=averaged.study.changed(zones={"shown_on": "cells"})).attempt(
        *changes, area=area
    )
    numbers, cells = on_units.before.unit_map.numbers(), read(on_cells.scores_path).astype(np.float64)
    odds = pd.Series((cells / (1 - cells)).ravel()).groupby(numbers.ravel()).mean()
    table = on_units.changed_units.set_index("unit").drop(numbers[:, 130], errors="ignore")
    np.testing.assert_allclose(table["score_after"], (odds / (1 + odds))[table.index], atol=1e-5)
    assert on_units.moved_up_km2 > 0 and not on_units.stats.touched.no_answer_m2


def test_the_headline_counts_the_chosen_units_that_move_and_their_buildings(averaged):
    unit_map = averaged.prepared.study_units.unit_map
    wetter = Scale(factor="rainfall", percent=15)
    everywhere = averaged.attempt(wetter).changed_units
    high, top = (zone.name for zone in averaged.attempt().before.scored_zones[-2:])
    rising = everywhere[(everywhere["zone_before"] == high) & (everywhere["zone_after"] == top)]
    rising = rising.nlargest(2, "buildings")
    staying = everywhere.query("zone_before == zone_after").head(1)
    picked = pd.concat([rising, staying])
    area = ScenarioArea(units_at=picked[["x", "y"]].to_numpy().tolist())
    result = averaged.attempt(wetter, area=area)
    homes = gpd.read_file(averaged.study.folder / "buildings.gpkg").representative_point()
    moved = (read(result.zones_path) > read(result.before.path)).ravel()
    count = moved[unit_map.labels.grid.cells_at(homes.get_coordinates())].sum()
    assert result.headline == f"2 of your 3 slopes move up a zone, with {count} buildings on them."
    assert list(result.changed_units["unit"][2:]) == list(staying["unit"])
    assert result.outline.area == pytest.approx(unit_map.area_m2[picked["unit"] - 1].sum())
    assert result.bounds == pytest.approx(result.outline.bounds)


@pytest.mark.parametrize("kind", ["cells", "polygons"])
def test_a_design_dem_equals_mapping_a_study_that_had_it(averaged, cases, kind):
    case, units = cases["polygons"], {}
    if kind == "cells":
        case = replace(averaged, study=averaged.study.changed(zones={"shown_on": "cells"}))
        units = {"units": {"kind": "cells"}}
    heights = case.prepared.layers.dem.read()
    design, pit = np.full_like(heights, np.nan), np.s_[100:120, 100:120]
    design[pit] = heights[pit] - 40 * np.outer(np.hanning(20), np.hanning(20))
    result = case.attempt(DesignDem(file=case.raster("design.tif", design, "pga")))
    whole = case.raster("dug.tif", np.where(np.isnan(design), heights, design), "pga")
    dug = prepare(case.study.changed(dem=whole, **units))
    expected = case.scores_of(with_context_factors(dug, case.run.model).mapped_units)
    mapped = np.isfinite(read(result.scores_path))
    np.testing.assert_allclose(read(result.scores_path)[mapped], expected[mapped], atol=2e-3)
    difference = read(result.difference_path)
    assert np.nanmax(np.abs(difference[pit])) > 0.02 and np.isfinite(difference).mean() < 0.5


@pytest.mark.parametrize(
    ("depth_m", "width", "message"),
    [(9, 2, "too coarse .* at least 90 m wide"), (0.2, 9, "changes no cell's height")],
)
def test_earthworks_that_the_cells_cannot_show_are_refused(cells, depth_m, width, message):
    heights = cells.prepared.layers.dem.read()
    heights[50:90, 50 : 50 + width] -= depth_m
    with pytest.raises(InputError, match=message):
        cells.attempt(DesignDem(file=cells.raster(f"trench {width}.tif", heights, "pga")))


def test_every_change_that_is_offered_has_an_answer(cells):
    options, corner = cells.options, ScenarioArea(polygon=cells.points((0.4, 0.4), (0.5, 0.4), (0.5, 0.5)))
    assert not any(preset.missing for preset in options.presets) and options.takes_design_dem
    rain = options.factors["rainfall"]
    for change in (
        *(Shift(factor="rainfall", by=end) for end in (rain.shift.lowest, rain.shift.highest)),
        *(Scale(factor="rainfall", percent=end) for end in (rain.percent.lowest, rain.percent.highest)),
    ):
        touched = cells.attempt(change).stats.touched
        assert 0 < touched.beyond_range_m2 < 0.85 * touched.area_m2
    for name, factor in options.factors.items():
        changes = [Reclass(factor=name, to=to) for to in factor.targets]
        changes += [Shift(factor=name, by=factor.shift.lowest)] if factor.shift else []
        assert not cells.attempt(*changes, area=corner).stats.touched.no_answer_m2


def test_negative_rain_in_a_file_is_refused(cells):
    rain = cells.prepared.layers.factors["rainfall"].read()
    rain[100, 100] = -5
    with pytest.raises(InputError, match="'rainfall' to -5, but it cannot be negative"):
        cells.attempt(Replace(factor="rainfall", file=cells.raster("negative.tif", rain, "rainfall")))


def test_a_drawn_road_equals_mapping_a_study_that_had_it(case):
    line, roads = (
        case.points((0.1, 0.2), (0.5, 0.6), (0.9, 0.3)),
        gpd.read_file(case.study.folder / "roads.gpkg"),
    )
    both = gpd.GeoSeries([*roads.geometry, shapely.LineString(line)], crs=roads.crs)
    both.to_file(case.study.folder / "more_roads.gpkg")
    result = case.attempt(AddRoad(factor="road_distance", line=line))
    expected = case.mapped_afresh("road_distance", kind="distance", path="more_roads.gpkg")
    np.testing.assert_allclose(read(result.scores_path), expected, atol=1e-5)
    assert result.stats.touched.area_m2 > 0


def test_an_area_cuts_a_new_road_and_not_its_effect(cells):
    cut = AddRoad(factor="road_distance", line=cells.points((0.1, 0.5), (0.9, 0.5)), area=cells.west_half())
    short = AddRoad(factor="road_distance", line=cells.points((0.1, 0.5), (0.5, 0.5)))
    np.testing.assert_allclose(
        read(cells.attempt(cut).scores_path), read(cells.attempt(short).scores_path), atol=1e-6
    )


def test_area_and_exposure_are_conserved_and_the_tables_are_those_of_the_rasters(case):
    result = case.attempt(Scale(factor="rainfall", percent=25), Shift(factor="pga", by=0.05))
    before, after, cell_km2 = read(result.before.path), read(result.zones_path), 0.03**2
    table = result.zone_table.set_index("zone")
    for zone in result.before.zones:
        assert table.loc[zone.name, "after_km2"] == pytest.approx(np.sum(after == zone.code) * cell_km2)
    assert result.moved_up_km2 == pytest.approx(np.sum(after > before) * cell_km2)
    assert (
        result.transition_table["moved_km2"].sum() == pytest.approx(np.sum(after != before) * cell_km2) != 0
    )
    np.testing.assert_array_equal(after == LANDSLIDE.code, before == LANDSLIDE.code)
    exposure = exposure_change(case.study, result).filter(like="_change")
    assert exposure.to_numpy().any()
    np.testing.assert_allclose(exposure.sum(), 0, atol=1e-6)


def test_a_zone_moves_only_the_way_that_its_score_did(cells):
    result = cells.attempt(Scale(factor="rainfall", percent=30, area=cells.west_half()))
    moved = np.sign(read(result.zones_path).astype(int) - read(result.before.path))
    assert moved.any()
    np.testing.assert_array_equal(moved[moved != 0], np.sign(read(result.difference_path))[moved != 0])


def test_only_what_changed_is_predicted_and_only_once(cells, monkeypatch):
    rows, encode = [], Encoder.encode
    cells.attempt()
    monkeypatch.setattr(Encoder, "encode", lambda *given: rows.append(len(given[1])) or encode(*given))
    change = Shift(
        factor="pga",
        by=0.01,
        area=ScenarioArea(polygon=cells.points((0.1, 0.1), (0.2, 0.1), (0.2, 0.2), (0.1, 0.2))),
    )
    cells.attempt(change)
    assert sum(rows) == 26 * 26
    rows.clear()
    cells.attempt(change)
    assert not rows


def test_ground_beyond_the_training_range_is_marked(cells):
    trained = load_trained_run(cells.study, cells.run, cells.prepared)
    column = [factor.name for factor in trained.prepared.samples.factors].index("rainfall")
    highest = trained.prepared.samples.values[trained.training_rows, column].max()
    result = cells.attempt(Shift(factor="rainfall", by=200))
    beyond = (cells.prepared.layers.factors["rainfall"].read() + 200 > highest) & np.isfinite(
        read(result.scores_path)
    )
    assert 0 < beyond.mean() < 1
    assert np.mean((read(result.states_path) == OUT_OF_RANGE) != beyond) < 1e-3
    assert "outside those that the model learnt from" in result.warnings[-1]


def test_selected_units_change_and_no_others(cases):
    case = cases["slope_units"]
    unit_map = case.prepared.study_units.unit_map
    result = case.attempt(
        Shift(factor="pga", by=0.1, area=ScenarioArea(units_at=unit_map.centres[[3, 40]].tolist()))
    )
    np.testing.assert_array_equal(
        np.isfinite(read(result.difference_path)), np.isin(unit_map.labels.read(), [4, 41])
    )


def test_a_ready_column_changes_in_the_polygons_of_an_area(cases):
    case = cases["polygons"]
    assert changeable_factors(case.prepared)["wetness"].change_kinds == ("scale", "shift")
    changed = np.isfinite(
        read(case.attempt(Shift(factor="wetness", by=0.2, area=case.west_half())).difference_path)
    )
    assert changed[:, :130].mean() > 0.95 and not changed[:, 130:].any()


def test_a_class_changes_only_where_it_was_and_gives_its_training_samples(cells):
    use = cells.prepared.layers.factors["land_use"]
    result = cells.attempt(Reclass(factor="land_use", classes=["Forest"], to="Grassland"))
    forest = (use.read() == use.classes.index("Forest")) & np.isfinite(read(result.scores_path))
    np.testing.assert_array_equal(np.isfinite(read(result.difference_path)), forest)
    assert "The model learnt about 'Grassland' from" in result.summary[-1]


def test_a_replacement_is_matched_by_class_name_and_rare_classes_get_no_answer(cells):
    rare = cells.options.factors["land_use"].classes[-1]
    assert not rare.is_sufficient
    boxes = [shapely.box(*np.ravel(cells.points((west, 0.9), (west + 0.2, 0.1)))) for west in (0.1, 0.6)]

    def planned(*names):
        plan = gpd.GeoDataFrame({"plan": names}, geometry=boxes, crs=cells.prepared.grid.crs)
        plan.to_file(cells.study.folder / "plan.gpkg")
        return cells.attempt(Replace(factor="land_use", file="plan.gpkg", column="plan"))

    result = planned("GRASSLAND", rare.name)
    same = cells.attempt(
        Reclass(factor="land_use", to="Grassland", area=ScenarioArea(polygon=boxes[0].exterior.coords[:]))
    )
    np.testing.assert_allclose(read(result.scores_path), read(same.scores_path), atol=1e-6)
    withheld = read(result.states_path) == NO_ANSWER
    assert withheld[:, 130:].any() and not withheld[:, :130].any()
    assert any(warning.startswith("No answer for") for warning in result.warnings)
    with pytest.raises(InputError, match=r"plan\.gpkg has classes .* never seen \(Vineyard\)"):
        planned("Forest", "Vineyard")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (Scale(factor="slope", percent=10), "all come from one DEM"),
        (Scale(factor="snow", percent=10), "no factor 'snow'"),
        (Scale(factor="land_use", percent=10), "cannot be scaled"),
        (AddRoad(factor="rainfall", line=[(0, 0), (1, 1)]), "cannot be given a new road"),
        (Reclass(factor="land_use", to="Moon"), "no class 'Moon'"),
        (Shift(factor="pga", by=1, area=ScenarioArea(polygon=[(0, 0), (9, 0), (9, 9)])), "holds no cell"),
        (Shift(factor="pga", by=1, area=ScenarioArea(polygon=[(0, 0), (1, 1), (2, 2)])), "holds no cell"),
        (Shift(factor="pga", by=1, area=ScenarioArea(units_at=[(0, 0)])), "holds no cell"),
        (Shift(factor="rainfall", by=-5000), "cannot be negative"),
        (Replace(factor="pga", file="gone.tif"), "gone.tif"),
    ],
)
def test_a_change_that_cannot_be_made_says_why(cells, change, message):
    with pytest.raises(InputError, match=message):
        cells.attempt(change)


def test_a_run_on_other_data_is_refused(cells):
    with pytest.raises(InputError, match=r"seed \(was 0, now 1\)"):
        replace(cells, study=cells.study.changed(seed=1)).attempt()


def test_saved_scenarios_are_compared_and_one_without_an_answer_spoils_no_other(cells):
    for name, factor in {"=1+1": "rainfall", "../a": "slope"}.items():
        save_scenario(cells.study, Scenario(name=name, changes=[Scale(factor=factor, percent=20)]))
    results, refusals = run_saved_scenarios(cells.study, cells.run, cells.prepared)
    (row,) = compare_scenarios(cells.study, results).to_dict("records")
    assert list(refusals) == ["../a"] and row["scenario"] == "=1+1"
    assert row["change_km2"] == pytest.approx(np.diff(results[0].high_km2)[0])


def test_clearing_balakot_for_a_rare_farmland_class_gets_no_answer(real_data, tmp_path):
    folder = shutil.copytree(real_data / "balakot", tmp_path / "balakot", copy_function=shutil.copyfile)
    folder.chmod(0o700)
    case = Case.trained(Study.open(folder))
    with pytest.raises(InputError, match=r"No answer: .*'Non terrace agriculture' \(landslides: 0,"):
        case.attempt(Reclass(factor="land_cover", classes=["Forest"], to="Non terrace agriculture"))
    before, after = case.attempt(Reclass(factor="land_cover", classes=["Forest"], to="Shrub land")).high_km2
    assert after > before
