import pytest

from slopewise.mapping.training_domain import ClassSupport
from slopewise.study.scenarios import Reclass, Scale
from slopewise.workflow.scenarios.options import FactorOptions, SliderRange, _presets


def numbers(name, highest=50):
    return FactorOptions(name, "", ("scale",), percent=SliderRange(-10, highest, 1))


def cover(*targets, rare=()):
    classes = tuple(ClassSupport(name, 0, 0, 0) for name in (*targets, *rare))
    return FactorOptions("cover", "", ("reclass",), classes=classes, targets=targets)


def presets(*factors):
    return {preset.key: preset for preset in _presets({factor.name: factor for factor in factors})}


def test_a_missing_scenario_names_the_layer_that_would_allow_it():
    offered = presets(numbers("drainage_density"), numbers("terrain_roughness"), numbers("broadleaf_share"))
    assert all(preset.change is None and preset.factor is None for preset in offered.values())
    for key, layer in {
        "replant": "land cover",
        "wetter": "rain",
        "shaking": "pga",
        "new_road": "roads",
    }.items():
        assert layer in offered[key].missing


def test_an_increase_stays_on_its_slider():
    offered = presets(numbers("Precip_mm", 12), numbers("PGA"))
    assert offered["wetter"].change == Scale(factor="Precip_mm", percent=12)
    assert offered["shaking"].change == Scale(factor="PGA", percent=20)


@pytest.mark.parametrize(("rare", "to"), [((), "Barren"), (("Barren",), "Pasture")])
def test_forest_is_cleared_for_the_barest_class_that_has_an_answer(rare, to):
    known = [name for name in ("Pasture", "Barren", "Woodland", "Non-forest", "Water") if name not in rare]
    offered = presets(cover(*known, rare=rare))
    assert offered["clear_forest"].change == Reclass(factor="cover", classes=["Woodland"], to=to)
    assert offered["replant"].change == Reclass(factor="cover", classes=["Barren", "Pasture"], to="Woodland")
