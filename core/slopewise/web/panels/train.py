"""The Train page's parts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from slopewise.jobs import tasks
from slopewise.jobs.queue import Job
from slopewise.models import MODELS
from slopewise.optimizers import OPTIMIZERS
from slopewise.study.entries import ModelEntry, with_entry
from slopewise.study.folder import Study
from slopewise.study.history import History
from slopewise.web import charts, session
from slopewise.web.charts import training
from slopewise.web.forms import bound, settings_form
from slopewise.web.progress import follow
from slopewise.web.server import job_queue
from slopewise.web.text import plain, run_name_title
from slopewise.workflow.comparison import compare_runs


def models(study: Study) -> None:
    entries = study.settings.entries_for(())
    for index, entry in enumerate(entries):
        with st.container(border=True):
            _entry(index, entry, removable=len(entries) > 1)
    st.button("Add a model", icon=":material/add:", on_click=_put, args=(len(entries), {"model": "mlp"}))


def _put(index: int, written: dict[str, Any] | None) -> None:
    session.change(models=with_entry(session.open_study().settings.entries_for(()), index, written))


def _entry(index: int, entry: ModelEntry, removable: bool) -> None:
    spec, key = MODELS[entry.model], f"models/{index}"
    model, optimizer, more, remove = st.columns([4, 4, 1.5, 0.6], vertical_alignment="bottom")
    with model:
        title = {name: one.title for name, one in MODELS.items()}.get
        bound(
            st.selectbox,
            "Model",
            entry.model,
            lambda name: _put(index, {"model": name}),
            f"{key}/model",
            options=MODELS,
            format_func=title,
        )
    if entry.used_optimizer:
        with optimizer:
            title = {name: one.title for name, one in OPTIMIZERS.items()}.get
            save = lambda name: _put(index, entry.trained_by(name))  # noqa: E731
            bound(
                st.selectbox,
                "Optimizer",
                entry.used_optimizer,
                save,
                f"{key}/optimizer",
                options=spec.optimizers,
                format_func=title,
            )
    with more.popover("Settings", key=f"{key}/settings", width="stretch"):
        for settings in filter(None, entry.settings()):
            settings_form(settings, lambda name, value: _put(index, entry.model_dump() | {name: value}), key)
    remove.button(
        "", f"{key}/remove", "Remove", _put, (index, None), icon=":material/close:", disabled=not removable
    )
    st.caption(
        " ".join([spec.summary, OPTIMIZERS[entry.used_optimizer].summary if entry.used_optimizer else ""])
    )


def protocol(study: Study) -> None:
    def save(table: str, field: str, value: Any) -> None:
        session.change(**{table: replace(getattr(session.open_study().settings, table), **{field: value})})

    validation = study.settings.validation
    shown = ["scheme", "test_share" if validation.scheme == "holdout" else "folds"]
    left, middle, right = st.columns([2, 1, 1])
    with left:
        settings_form(validation, partial(save, "validation"), "validation", only=shown, columns=2)
    with middle:
        settings_form(study.settings.sampling, partial(save, "sampling"), "sampling", columns=1)
    with right:
        bound(
            st.number_input,
            "Seed",
            study.settings.seed,
            lambda seed: session.change(seed=seed),
            "seed",
            min_value=0,
        )


def training_run(study: Study) -> None:
    job = job_queue().find(session.study_id(), tasks.TRAIN)
    busy = bool(job and job.active)
    st.button("Train", type="primary", icon=":material/play_arrow:", disabled=busy, on_click=_submit)
    follow(job, _live_curves, run_name_title)
    if not busy:
        _finished(study)


def _submit() -> None:
    job_queue().submit(session.study_id(), tasks.TRAIN, study=session.open_study())


def _live_curves(job: Job) -> None:
    if job.curves:
        name = list(job.curves)[-1]
        _curves(name, list(job.curves[name]), "live")


def _finished(study: Study) -> None:
    runs = sorted(compare_runs(study).current, key=lambda run: run.finished, reverse=True)
    if not runs:
        return
    st.success(plain(f"Trained on {runs[0].device}: {', '.join(run_name_title(run.name) for run in runs)}."))
    session.next_step("compare", "Next: compare the held-out scores")
    for run in runs:
        points = History.load(run.folder(study.results)).points
        if len(points) > 1:
            _curves(run.name, points, run.name)


def _curves(name: str, history: Sequence[Mapping[str, float]], key: str) -> None:
    frame = pd.DataFrame(history)
    figures = {"Convergence": training.convergence} if "best" in frame else {}
    for column, (title, draw) in zip(
        st.columns(2), (figures | {"Loss": training.loss}).items(), strict=False
    ):
        with column:
            st.markdown(f"**{plain(run_name_title(name))}: {title.lower()}**")
            charts.show(draw(frame), f"{key}/{title}")
