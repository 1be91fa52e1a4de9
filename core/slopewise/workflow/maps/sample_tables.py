"""Tables with a row for each sample, and the zones of a study that has no map."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from slopewise.mapping.zones.choose_breaks import ZoningLandslides, zone_rule_from_scores
from slopewise.mapping.zones.cut_scores import zone_codes
from slopewise.mapping.zones.settings import ZoneSettings
from slopewise.study.folder import Study
from slopewise.study.runs.predictions import load_predictions
from slopewise.study.runs.reading import Run
from slopewise.workflow.maps.held_out_samples import read_held_out_scores
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.runs.earlier_versions import restore_prepared
from slopewise.workflow.screening import class_frequencies


def frequency_ratio_sample_table(prepared: Prepared, study: Study) -> pd.DataFrame:
    """Tabulate each sample's factors as the quantified frequency ratio (LF) of their classes, over all the data."""
    columns = {}
    for factor, values in zip(prepared.samples.factors, prepared.samples.values.T, strict=True):
        classes, table = class_frequencies(prepared, factor.name, study.settings.screening_of(factor.name))
        columns[factor.name] = table["quantified"].reindex(classes.assign(values)).to_numpy()
    return _with_places_and_landslides(prepared, columns)


def sample_score_table(prepared: Prepared, study: Study, runs: Sequence[Run]) -> pd.DataFrame:
    """Tabulate each sample's factors, its fold, and each run's held-out score."""
    prepared = restore_prepared(study, runs[0], prepared)
    columns = {
        factor.name: pd.Series(values).map(dict(enumerate(factor.classes))) if factor.classes else values
        for factor, values in zip(prepared.samples.factors, prepared.samples.values.T, strict=True)
    }
    fold = pd.Series(prepared.folds.fold + 1, dtype="Int64", name="fold")
    scores = pd.DataFrame({f"score_{run.name}": read_held_out_scores(study, run) for run in runs})
    return pd.concat([_with_places_and_landslides(prepared, columns), fold.where(fold > 0), scores], axis=1)


def _with_places_and_landslides(prepared: Prepared, factors: Mapping[str, object]) -> pd.DataFrame:
    samples = prepared.samples
    place = pd.DataFrame(samples.xy, columns=["x", "y"]) if samples.xy is not None else None
    return pd.concat([place, pd.DataFrame(factors), pd.Series(samples.landslides, name="landslides")], axis=1)


def sample_zone_table(study: Study, run: Run, settings: ZoneSettings) -> pd.DataFrame:
    """Count the held-out samples by zone, from the top. The zones are cut from their scores as a map's would be.

    `pc` is a zone's share of the samples and `pl` its share of the landslides, in percent; `ld` is their ratio.
    """
    held_out = load_predictions(run.folder(study.results), "test")
    score, is_landslide = held_out.score.astype(np.float32), held_out.label
    no_cells = np.full(is_landslide.sum(), -1)
    landslides = ZoningLandslides(
        no_cells, held_out.landslides[is_landslide], score[is_landslide], run.scores.held_out.auc
    )
    rule = zone_rule_from_scores(score, landslides, settings)
    codes, zones = zone_codes(score, rule.breaks), rule.scored_zones
    table = pd.DataFrame(
        {
            "zone": [zone.name for zone in zones],
            "lowest_score": (0.0, *rule.breaks),
            "samples": [np.count_nonzero(codes == zone.code) for zone in zones],
            "landslides": [held_out.landslides[codes == zone.code].sum() for zone in zones],
        }
    )
    pc, pl = (100 * table[name] / table[name].sum() for name in ("samples", "landslides"))
    return table.assign(pc=pc, pl=pl, ld=pl / pc.replace(0, np.nan)).iloc[::-1].reset_index(drop=True)
