"""The open scenario: reading it, saving each edit at once, and undoing edits."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from slopewise.errors import InputError
from slopewise.study.folder import Study
from slopewise.study.scenarios import Change, DesignDem, Scenario, read_scenarios, update_scenario
from slopewise.web import session

ScenarioEdit = Callable[[Scenario], Scenario]
ChangeSubject = tuple[str, str]  # a kind of change and a factor's name, which is empty for a design DEM

_FIRST_NAME = "Scenario 1"
_MAX_UNDO = 100


@dataclass(frozen=True)
class ScenarioEditor:
    """Edits one scenario of a study. `scenario` is the scenario as the page shows it.

    A study with no scenario gets an empty one, which is saved with its first edit. In a read-only study the edits
    are kept in the browser tab's session instead.
    """

    study: Study
    scenario: Scenario

    @classmethod
    def open(cls, study: Study) -> "ScenarioEditor":
        """Open the scenario that the page's address names, or else the study's first."""
        scenarios = {one.name: one for one in list_scenarios(study)}
        named = scenarios.get(st.query_params.get("scenario", ""))
        return cls(study, named or next(iter(scenarios.values()), Scenario(name=_FIRST_NAME)))

    @property
    def key(self) -> str:
        """The start of the keys of this scenario's widgets and session state."""
        return f"{session.study_id()}/what-if/{self.scenario.name}"

    @property
    def can_undo(self) -> bool:
        """Whether this tab made the scenario's latest edit."""
        return bool(self._history) and self._history[-1][1] == self.scenario

    @property
    def unfinished(self) -> ChangeSubject | None:
        """The change that has been asked for, but has no value, class, line or file yet."""
        return st.session_state.get(f"{self.key}/unfinished")

    def set_unfinished(self, change: ChangeSubject | None) -> None:
        st.session_state[f"{self.key}/unfinished"] = change

    def edit(self, edit: ScenarioEdit) -> None:
        """Apply an edit to the scenario as it is now, which may be newer than the page, and keep it for Undo."""
        before, after = self._save(edit)
        if before != after:
            self._history.append((before, after))
            del self._history[:-_MAX_UNDO]

    def add(self, change: Change) -> None:
        """Add a change, which finishes the one that was asked for."""
        self.edit(lambda now: now.with_change(change))
        self.set_unfinished(None)

    def adjust(self, index: int, **values: object) -> None:
        """Give new values to the change that the page shows at `index`."""
        shown = self.scenario.changes[index]

        def adjusted(now: Scenario) -> Scenario:
            if [subject_of(one) for one in now.changes[index : index + 1]] != [subject_of(shown)]:
                raise InputError("That change has been removed meanwhile.")
            return now.with_change_at(index, now.changes[index].model_copy(update=values))

        self.edit(adjusted)

    def undo(self) -> None:
        """Take back this tab's last edit, unless the scenario has been changed elsewhere since."""
        if not self._history:
            return
        before, after = self._history.pop()

        def restore(now: Scenario) -> Scenario:
            if now != after:
                self._history.clear()
                raise InputError("Nothing was undone, because the scenario has been changed in another tab.")
            return before

        self._save(restore)

    @property
    def _history(self) -> list[tuple[Scenario, Scenario]]:
        """The scenario before and after each of this tab's edits, the latest last."""
        return st.session_state.setdefault(f"{self.key}/history", [])

    def _save(self, edit: ScenarioEdit) -> tuple[Scenario, Scenario]:
        """Make an edit, and return the scenario before and after it."""
        name, versions = self.scenario.name, []

        def recorded(now: Scenario) -> Scenario:
            versions.append((now, edit(now)))
            return versions[-1][1]

        if self.study.read_only:
            _visitors_edits()[name] = recorded(_visitors_edits().get(name, self.scenario))
        else:
            update_scenario(self.study, name, recorded)
        return versions[-1]


def subject_of(change: Change) -> ChangeSubject:
    """Return a change's kind and the name of its factor."""
    return change.kind, "" if isinstance(change, DesignDem) else change.factor


def list_scenarios(study: Study) -> list[Scenario]:
    """Return the study's scenarios as this tab sees them, which in a read-only study includes its own edits."""
    saved = {one.name: one for one in read_scenarios(study)}
    return list((saved | _visitors_edits() if study.read_only else saved).values())


def open_scenario(name: str) -> None:
    """Name a scenario in the page's address, so that it stays open after a reload."""
    st.query_params["scenario"] = name


def _visitors_edits() -> dict[str, Scenario]:
    return st.session_state.setdefault(f"{session.study_id()}/edited scenarios", {})
