"""What the Map page can draw for a run, and what a click on it says."""

from dataclasses import dataclass, replace
from functools import cached_property
from threading import Condition

import streamlit as st
from cachetools import LRUCache, cached

from slopewise.display.names import factor_title, format_area, run_name_title
from slopewise.geodata.layer import Layer
from slopewise.jobs import tasks
from slopewise.study.folder import Study
from slopewise.study.runs.cache_key import run_cache_key
from slopewise.study.runs.reading import Run
from slopewise.web import session
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import MapPane
from slopewise.web.maps.tiles import Overlay
from slopewise.web.widgets.progress import show_job_status
from slopewise.workflow.maps import masks, uncertainty
from slopewise.workflow.maps.lookup import Explainer
from slopewise.workflow.maps.masks import MaskLayer
from slopewise.workflow.maps.zoned_map import ZonedMap
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.prepare.prepared import Prepared
from slopewise.workflow.screening import factor_display_layer

ZONES, SCORE, UNCERTAINTY, DISAGREEMENT, FACTOR, BACKDROP_ONLY = (
    "Zones",
    "Score",
    "Uncertainty",
    "Disagreement",
    "Factor",
    "Backdrop",
)
LANDSLIDES, UNITS, RUNOUT, UNSEARCHED, HITS_AND_MISSES, UNFAMILIAR = (
    "Landslides",
    "Units",
    "Debris reach",
    "Unsearched ground",
    "Hits and misses",
    "Unfamiliar ground",
)
LAYER_DESCRIPTIONS = {
    ZONES: "the ground in classes, from very low to very high.",
    SCORE: "the model's rating of each place from 0 to 1, on which the zones are based.",
    UNCERTAINTY: "where the score depends on which landslides the model learnt from.",
    DISAGREEMENT: "where the runs give different zones.",
    FACTOR: "one of the things that the model knows about the ground.",
    BACKDROP_ONLY: "the terrain alone.",
    RUNOUT: "lower ground that debris could run onto.",
    UNSEARCHED: "where nobody may have looked for landslides.",
    UNFAMILIAR: "ground that is unlike any that the model learnt from.",
    LANDSLIDES: "the landslides of the inventory.",
    HITS_AND_MISSES: "which landslides a model found without having seen them.",
    UNITS: "the pieces of ground that each get one score.",
}


@dataclass(frozen=True)
class LayerSelection:
    """What the user chose to see: the main layer, its factor if it shows one, and the layers on top."""

    layer: str
    factor: str | None
    opacity: float
    extra_layers: list[str]


@dataclass(frozen=True)
class RunLayers:
    """One run's map layers, each computed when it is first needed.

    `peers` are the runs between which disagreement is measured. A run that is out of date is not
    `is_current`, and shows only its own files.
    """

    study: Study
    prepared: Prepared
    run: Run
    is_current: bool
    peers: list[Run]

    @cached_property
    def zone_map(self) -> ZonedMap:
        """The run's zones."""
        return classify_zones(self.study, self.run, self.prepared)

    @cached_property
    def runout(self) -> MaskLayer | None:
        """The ground that debris could reach, or None if that cannot be computed for this run."""
        return masks.runout_mask(self.study, self.zone_map, self.prepared) if self.is_current else None

    @cached_property
    def unsearched(self) -> MaskLayer | None:
        """The ground where nobody may have looked for landslides, or None if the run has none to show."""
        return masks.unsearched_mask(self.study, self.prepared) if self.is_current else None

    def build_pane(self, choices: LayerSelection, with_title: bool) -> tuple[MapPane, list[str]]:
        """Return the map with its popups, and a sentence on each thing that it shows."""
        notes: list[str] = []
        shown = [*self._main_layer(choices, notes), *self._extra_layers(choices.extra_layers, notes)]
        on_top = {"Debris": self.runout, "Inventory": self.unsearched}

        def describe(x: float, y: float) -> popups.PopupRows:
            rows = popups.describe_run_at(
                self.run, self.zone_map, self.prepared if self.is_current else None, x, y
            )
            return [*rows[:2], *popups.describe_masks_at(on_top, x, y), *rows[2:]]

        def explain(x: float, y: float) -> popups.PopupRows:
            explanation = _explainer(self).explain(x, y, self.zone_map.unit_map)
            return popups.describe_attribution(explanation, self.zone_map)

        title = run_name_title(self.run.name) if with_title else ""
        return MapPane(title, shown, describe, explain if self.is_current else None), notes

    def _main_layer(self, choices: LayerSelection, notes: list[str]) -> list[Overlay]:
        """Return the chosen main layer, or the zones if it is not available, and add its notes to `notes`."""
        study, run, prepared, opacity = self.study, self.run, self.prepared, choices.opacity
        if choices.layer == BACKDROP_ONLY:
            return []
        if choices.layer == SCORE:
            return [overlays.score_overlay(self.zone_map, opacity)]
        if choices.factor and (layer := self._factor_layer(choices.factor)):
            return [replace(overlays.layer_overlay(layer, factor_title(choices.factor)), opacity=opacity)]
        if choices.layer == UNCERTAINTY and self.is_computed("uncertainty"):
            notes.append(
                "Uncertainty is how much the score changes when different parts of the data are left out of "
                "training. It cannot show errors that all those versions of the model share."
            )
            return [overlays.uncertainty_overlay(uncertainty.uncertainty(study, run, prepared), opacity)]
        if choices.layer == DISAGREEMENT and self.is_current:
            disagreement = masks.zone_disagreement(
                study, [classify_zones(study, peer, prepared) for peer in self.peers]
            )
            if disagreement:
                notes.append(
                    f"The map compares these runs: {', '.join(run_name_title(one.name) for one in self.peers)}."
                )
                return [overlays.disagreement_overlay(disagreement, len(self.zone_map.breaks) or 4, opacity)]
            notes.append(
                "Disagreement needs two up-to-date runs that have zones, so this run's zones are shown instead."
            )
        return [overlays.zone_overlay(self.zone_map, opacity)]

    def _factor_layer(self, name: str) -> Layer | None:
        """Return a factor as the run's model sees it, which is cell by cell if it learnt on cells."""
        layers = self.prepared.layers
        if self.zone_map.cell_scores_path and layers and name in layers.factors:
            return layers.factors[name]
        return factor_display_layer(self.prepared, name)

    def _extra_layers(self, extras: list[str], notes: list[str]) -> list[Overlay]:
        """Return the layers that lie on top, and add their notes to `notes`."""
        study, run, prepared, shown = self.study, self.run, self.prepared, []
        unfamiliar = None
        if UNFAMILIAR in extras and self.is_computed("applicability"):
            unfamiliar = uncertainty.outside_applicability_mask(study, run, prepared)
        for name, mask, draw in (
            (RUNOUT, self.runout, overlays.runout_overlay),
            (UNSEARCHED, self.unsearched, overlays.unsearched_overlay),
            (UNFAMILIAR, unfamiliar, overlays.unfamiliar_overlay),
        ):
            if name in extras and mask:
                size = format_area(mask.area_km2 * 1e6) if mask.area_km2 else "none"
                notes.append(f"{name}: {size}. {mask.description}")
                shown += [draw(mask)] if mask.area_km2 else []
        if UNITS in extras and self.zone_map.unit_map:
            shown.append(overlays.unit_outline_overlay(self.zone_map.unit_map))
        if LANDSLIDES in extras and prepared.layers:
            shown.append(overlays.mask_overlay(prepared.layers.inventory.footprint))
        if HITS_AND_MISSES in extras and (
            both := masks.hit_and_miss_masks(study, run, self.zone_map, prepared)
        ):
            notes += [f"{one.name}: {one.description}" for one in both]
            shown += overlays.hit_and_miss_overlays(*both)
        return shown

    def is_computed(self, kind: uncertainty.UncertaintyKind) -> bool:
        """Return whether the worker has already computed this kind of layer for the run."""
        return self.is_current and uncertainty.is_layer_cached(kind, self.study, self.run, self.prepared)


def request_missing_layers(shown: list[RunLayers], choices: LayerSelection) -> None:
    """Have the worker compute the next chosen layer that needs predictions. The map stays usable meanwhile."""
    wanted: dict[uncertainty.UncertaintyKind, bool] = {
        "uncertainty": choices.layer == UNCERTAINTY,
        "applicability": UNFAMILIAR in choices.extra_layers,
    }
    missing = [
        {"kind": kind, "study": one.study, "run": one.run}
        for kind in filter(wanted.get, wanted)
        for one in shown
        if one.is_current and not one.is_computed(kind)
    ]
    if not missing:
        return
    job = session.latest_job(tasks.UNCERTAINTY_TASK)
    if job and job.arguments == missing[0] and job.state in ("failed", "cancelled"):
        show_job_status(job)
        if not st.button("Try again"):
            return
    show_job_status(session.submit_job(tasks.UNCERTAINTY_TASK, needs_room=False, **missing[0]))


def _explainer_key(layers: RunLayers) -> tuple[str, ...]:
    return (
        run_cache_key(layers.study, layers.run),
        layers.study.fingerprint_digest(),
        layers.study.cache.generation(),
    )


@cached(LRUCache(4), key=_explainer_key, condition=Condition())
def _explainer(layers: RunLayers) -> Explainer:
    """Return the run's explainer, cached here because clicks are answered outside Streamlit's caches."""
    return Explainer.open(layers.study, layers.run, layers.prepared)
