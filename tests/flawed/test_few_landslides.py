"""Zones promise only what the inventory can support."""

import numpy as np
import pytest
from scipy import stats

from slopewise.mapping.zones.choose_breaks import ZoningLandslides, capture_breaks, zone_rule_from_scores
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.steps import prepare
from tests.flawed.cases import SimulatedTerrain


def rule_of(count, **settings):
    scores = np.linspace(0.1, 0.9, count, dtype=np.float32)
    return zone_rule_from_scores(
        scores, ZoningLandslides(np.full(count, -1), np.ones(count), scores, 0.8), ZoneSettings(**settings)
    )


@pytest.mark.parametrize("count", [15, 60, 300])
def test_each_break_is_the_order_statistic_that_the_beta_distribution_gives(count):
    ranks = np.arange(1, count + 1, dtype=np.float32)
    sure = [
        ranks[stats.beta.cdf(missed, ranks, count + 1 - ranks) >= 0.9] for missed in (0.01, 0.05, 0.2, 0.5)
    ]
    assert capture_breaks(ranks, np.ones(count), confidence=0.9) == tuple(one[-1] for one in sure if len(one))


def test_nine_in_ten_small_inventories_leave_no_more_in_the_low_zone_than_promised():
    """Scores are uniform, so a break is itself the share of all landslides below it."""
    draws = np.random.default_rng(0).random((400, 50), np.float32)
    bounded = [capture_breaks(scores, np.ones(50), 3, 0.9)[0] for scores in draws]
    counted = [capture_breaks(scores, np.ones(50), 3)[0] for scores in draws]
    assert np.mean(np.array(bounded) <= 0.05) >= 0.88 > 0.6 > np.mean(np.array(counted) <= 0.05)


@pytest.mark.parametrize(
    ("count", "classes", "names"),
    [
        (10, 5, ["Undetermined"]),
        (11, 5, ["Moderate", "High", "Very high"]),
        (44, 3, ["Moderate", "High"]),
        (45, 5, ["Low", "Moderate", "High", "Very high"]),
        (229, 4, ["Low", "Moderate", "High", "Very high"]),
        (230, 5, ["Very low", "Low", "Moderate", "High", "Very high"]),
    ],
)
def test_fewer_landslides_give_fewer_zones(count, classes, names):
    assert [zone.name for zone in rule_of(count, classes=classes).scored_zones] == names


def test_a_map_from_fifteen_landslides_has_no_low_zone_and_leads_with_their_number(tmp_path):
    hills = SimulatedTerrain(seed=2)
    study = hills.study(tmp_path, hills.points(*hills.sample_landslides(15)), terrain=["slope", "aspect"])
    assessment = hills.assess(study)
    zones = classify_zones(study, assessment.run, prepare(study))
    assert (
        assessment.share_in_low == 0
        and assessment.share_in_high >= 0.8
        and zones.scored_zones[0].name == "Moderate"
    )
    assert zones.headline.startswith("This rests on only 15 landslides. High and very high ground")
