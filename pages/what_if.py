"""What-if: choose some ground, change a factor, and see the map answer."""

import streamlit as st

from slopewise.web import session
from slopewise.web.maps import overlays
from slopewise.web.maps.what_if_map import WhatIfMap
from slopewise.web.panels import run_choice, shown_on
from slopewise.web.panels.what_if import answer, changes, ground, results, scenarios
from slopewise.web.panels.what_if.editor import ScenarioEditor
from slopewise.web.widgets.notices import show_warnings
from slopewise.workflow.maps.zones import classify_zones
from slopewise.workflow.runs.comparison import compare_runs
from slopewise.workflow.runs.earlier_versions import restore_prepared
from slopewise.workflow.scenarios.options import scenario_options
from slopewise.workflow.scenarios.result import ScenarioResult
from slopewise.workflow.scenarios.run import warm_up

study = session.require_data()
comparison = compare_runs(study)
run_choice.require_map(comparison)

# Each part has a place that is always there, since the map would reload if it were moved.
with st.container(horizontal=True, wrap=False, gap="medium", key="map_and_controls"):
    picture, controls = st.container(key="what_if_picture"), st.container(width=320, key="what_if_controls")
with picture:
    headline, progress = st.container(key="what_if_headline", gap=None), st.container(key="what_if_progress")
    frame = st.container()
with controls:
    switch, levers = st.container(gap="xsmall"), st.container(key="what_if_levers")
    run = run_choice.select_run(comparison, run_choice.mapped_runs(comparison))
with headline:
    run_choice.require_current(comparison, run)
with switch:
    study = shown_on.study_as_shown(study, [run])
    prepared = restore_prepared(study, run, session.get_prepared(study))
    zones = classify_zones(study, run, prepared)
    shown_on.show_switch(study, run, zones)

editor, shown = ScenarioEditor.open(study), WhatIfMap(zones.grid)
what_if, options = ground.WhatIf(editor, run, prepared, zones), scenario_options(study, run, prepared)
with levers:
    changes.show_presets(editor, options)
    changes.show_changes(what_if, options)
    view = answer.select_view(what_if, options)

# The answer is sent first. The map's frame is in the browser already, and the warnings need the folds' models.
with progress:
    outcome = answer.find_answer(what_if)
result = outcome if isinstance(outcome, ScenarioResult) else None
with picture:
    answer.update_map(what_if, shown, result, view)
with headline:
    answer.show_headline(what_if, outcome)
with frame:
    shown.show_frame(overlays.hillshade_overlay(prepared))
with controls:
    with st.expander("Saved scenarios"):
        scenarios.show_scenario_choice(editor)
    ground.show_area_from_file(what_if)
    changes.show_missing_presets(options)
if result:
    with headline:
        answer.show_warning_pointer(result)
with picture, st.container(key="what_if_under"):
    show_warnings([*(result.warnings if result else ()), *zones.warnings])
    if result:
        answer.show_changed_units(shown, result)
if result:
    results.show_scenario_details(study, result)
results.show_scenario_comparison(study, run, prepared)
warm_up(study, run, prepared)
