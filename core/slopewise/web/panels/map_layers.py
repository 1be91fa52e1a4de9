"""What the Map page can draw for a run, and what a click on it says."""

from dataclasses import dataclass, replace
from functools import cached_property
from threading import Condition

import streamlit as st
from cachetools import LRUCache, cached

from slopewise.display.text import area, factor_title, run_name_title
from slopewise.study.folder import Study
from slopewise.study.results import Run
from slopewise.web import session
from slopewise.web.maps import overlays, popups
from slopewise.web.maps.leaflet import Pane
from slopewise.web.maps.tiles import Overlay
from slopewise.web.progress import follow
from slopewise.workflow.maps import doubts, marks
from slopewise.workflow.maps.lookup import Explainer
from slopewise.workflow.maps.marks import Marked
from slopewise.workflow.maps.zoned import ZonedMap, run_key, zoned
from slopewise.workflow.preparation import Prepared
from slopewise.workflow.screening import factor_map

ZONES, SCORE, UNCERTAINTY, DISAGREEMENT, FACTOR, NOTHING = (
    "Zones",
    "Score",
    "Uncertainty",
    "Disagreement",
    "Factor",
    "Backdrop",
)
LANDSLIDES, UNITS, REACH, UNSEARCHED, HITS, UNFAMILIAR = (
    "Landslides",
    "Units",
    "Debris reach",
    "Unsearched ground",
    "Hits and misses",
    "Unfamiliar ground",
)
MEANINGS = {
    ZONES: "the ground in classes, from very low to very high.",
    SCORE: "the number from 0 to 1 that the zones are cut from.",
    UNCERTAINTY: "where the score depends on which landslides the model learnt from.",
    DISAGREEMENT: "where the runs give different zones.",
    FACTOR: "one of the things that the model knows about the ground.",
    NOTHING: "the terrain alone.",
    REACH: "lower ground that debris could run onto.",
    UNSEARCHED: "where nobody may have looked for landslides.",
    UNFAMILIAR: "unlike anything that the model learnt from.",
    LANDSLIDES: "the mapped ones.",
    HITS: "which landslides a model found without having seen them.",
    UNITS: "the pieces of ground that each get one score.",
}


@dataclass(frozen=True)
class Choices:
    layer: str
    factor: str | None
    opacity: float
    extras: list[str]


@dataclass(frozen=True)
class RunLayers:
    """`peers` are the runs that disagreement is between. A stale run is not current, and shows only its own files."""

    study: Study
    prepared: Prepared
    run: Run
    is_current: bool
    peers: list[Run]

    @cached_property
    def zoned(self) -> ZonedMap:
        return zoned(self.study, self.run, self.prepared)

    @cached_property
    def reach(self) -> Marked | None:
        return marks.debris_reach(self.study, self.zoned, self.prepared) if self.is_current else None

    @cached_property
    def unsearched(self) -> Marked | None:
        return marks.unsearched_ground(self.study, self.prepared) if self.is_current else None

    def pane(self, choices: Choices, titled: bool) -> tuple[Pane, list[str]]:
        """The map, and a sentence on each thing that it shows."""
        notes: list[str] = []
        shown = [*self._layer(choices, notes), *self._extras(choices.extras, notes)]
        on_top = {"Debris": self.reach, "Survey": self.unsearched}

        def describe(x: float, y: float) -> popups.Rows:
            rows = popups.of_run(self.run, self.zoned, self.prepared if self.is_current else None, x, y)
            return [*rows[:2], *popups.of_marks(on_top, x, y), *rows[2:]]

        def explain(x: float, y: float) -> popups.Rows:
            return popups.of_explanation(_explainer(self).explain(x, y), self.zoned)

        title = run_name_title(self.run.name) if titled else ""
        return Pane(title, shown, describe, explain if self.is_current else None), notes

    def _layer(self, choices: Choices, notes: list[str]) -> list[Overlay]:
        study, run, prepared, opacity = self.study, self.run, self.prepared, choices.opacity
        if choices.layer == NOTHING:
            return []
        if choices.layer == SCORE:
            return [overlays.scores(run, run.folder(study.results), opacity)]
        if choices.factor and (layer := factor_map(prepared, choices.factor)):
            return [replace(overlays.values(layer, factor_title(choices.factor)), opacity=opacity)]
        if choices.layer == UNCERTAINTY and self.is_made("uncertainty"):
            notes.append(
                "Uncertainty is how far the score moves when the model is trained without one part of the data "
                "or another. It cannot show what all of those versions get wrong."
            )
            return [overlays.uncertainty(doubts.uncertainty(study, run, prepared), opacity)]
        if choices.layer == DISAGREEMENT and self.is_current:
            apart = marks.disagreement(study, [zoned(study, peer, prepared) for peer in self.peers])
            if apart:
                notes.append(
                    f"The runs compared: {', '.join(run_name_title(one.name) for one in self.peers)}."
                )
                return [overlays.disagreement(apart, len(self.zoned.breaks) or 4, opacity)]
            notes.append(
                "Disagreement takes two current runs that have zones, so this run's zones are shown."
            )
        return [overlays.zones(self.zoned, opacity)]

    def _extras(self, extras: list[str], notes: list[str]) -> list[Overlay]:
        study, run, prepared, shown = self.study, self.run, self.prepared, []
        unfamiliar = None
        if UNFAMILIAR in extras and self.is_made("applicability"):
            unfamiliar = doubts.unfamiliar_ground(study, run, prepared)
        for name, marked, draw in (
            (REACH, self.reach, overlays.reach),
            (UNSEARCHED, self.unsearched, overlays.unsearched),
            (UNFAMILIAR, unfamiliar, overlays.unfamiliar),
        ):
            if name in extras and marked:
                size = area(marked.area_km2 * 1e6) if marked.area_km2 else "none"
                notes.append(f"{name}: {size}. {marked.meaning}")
                shown += [draw(marked)] if marked.area_km2 else []
        if UNITS in extras and self.is_current and prepared.built.unit_map:
            shown.append(overlays.outlines(prepared.built.unit_map))
        if LANDSLIDES in extras and prepared.layers:
            shown.append(overlays.marked(prepared.layers.inventory.footprint))
        if HITS in extras and (both := marks.hits_and_misses(study, run, self.zoned, prepared)):
            notes += [f"{one.name}: {one.meaning}" for one in both]
            shown += overlays.hits_and_misses(*both)
        return shown

    def is_made(self, doubt: doubts.Doubt) -> bool:
        return self.is_current and doubts.is_made(doubt, self.study, self.run)


def make_doubts(shown: list[RunLayers], choices: Choices) -> None:
    """Have the worker make the next chosen layer that takes predictions. The map stays usable meanwhile."""
    wanted: dict[doubts.Doubt, bool] = {
        "uncertainty": choices.layer == UNCERTAINTY,
        "applicability": UNFAMILIAR in choices.extras,
    }
    missing = [
        {"doubt": doubt, "study": one.study, "run": one.run}
        for doubt in filter(wanted.get, wanted)
        for one in shown
        if one.is_current and not doubts.is_made(doubt, one.study, one.run)
    ]
    if not missing:
        return
    job = session.job(doubts.MAKE_DOUBT)
    if job and job.arguments == missing[0] and job.state in ("failed", "cancelled"):
        follow(job)
        if not st.button("Try again"):
            return
    follow(session.submit(doubts.MAKE_DOUBT, needs_room=False, **missing[0]))


def _version(layers: RunLayers) -> tuple[str, ...]:
    return run_key(layers.study, layers.run), layers.study.basis(), layers.study.cache.generation()


@cached(LRUCache(4), key=_version, condition=Condition())
def _explainer(layers: RunLayers) -> Explainer:
    """Clicks are answered outside any page's script, and so outside Streamlit's caches."""
    return Explainer.open(layers.study, layers.run, layers.prepared)
