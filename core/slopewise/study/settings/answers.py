"""The `[[answers]]` entries of the study file."""

from collections.abc import Iterable
from typing import Any

from pydantic import ConfigDict, Field, model_validator

from slopewise.questions import Question
from slopewise.study.settings.files import Crs, FilePath, Settings

# These two answers mean the same to every question that has them.
KEEP = "keep"  # changes nothing
LEAVE_OUT = "leave_out"  # switches off the factor that the question is about
# What becomes of the rows of an inventory that a column marks as stable.
DROP_STABLE, USE_STABLE = "drop_stable", "use_stable"
ALL_SEARCHED = "all_searched"  # no area is inferred
# Why landslides lie close to a road or a river. The answer CORRIDOR also switches its distance factor off.
CAUSE, CORRIDOR, HOLD_CONSTANT = "cause", "corridor", "hold_constant"
FACTOR_EXCLUDING_ANSWERS = LEAVE_OUT, CORRIDOR
GEOREFERENCE_KEYS = "crs", "swap_xy"


class Answer(Settings):
    """One `[[answers]]` entry: what the user answered to a question about the data."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # values = [0]

    question: str = Field(description="The kind of question that is answered.")
    about: str | None = Field(None, description="The factor or column that was asked about.")
    file: FilePath | None = Field(
        None, description="The file that was asked about. The answer lapses once the study no longer uses it."
    )
    answer: str = Field(description="One of the answers that the question offers.")
    values: tuple[str, ...] | None = Field(
        None, description="The values of the column that stand for stable places."
    )
    within: float | None = Field(
        None,
        allow_inf_nan=False,
        description="The distance factor's value at the edge of the searched corridor.",
    )
    crs: Crs | None = Field(None, description="The true coordinate system of a misplaced file.")
    swap_xy: bool | None = Field(
        None, description="Whether a misplaced file has its x and y coordinates swapped."
    )

    @model_validator(mode="after")
    def _is_complete(self) -> "Answer":
        if self.answer in (DROP_STABLE, USE_STABLE) and not (self.about and self.values):
            raise ValueError(
                f"the answer {self.answer} needs a column as `about`, and its stable values as `values`"
            )
        if self.answer in (CORRIDOR, HOLD_CONSTANT) and (self.within is None or not self.about):
            raise ValueError(
                f"the answer {self.answer} needs a factor as `about`, and a distance as `within`"
            )
        if self.georeference_overrides and not self.file:
            raise ValueError("an answer that sets `crs` or `swap_xy` must name its file as `file`")
        return self

    @property
    def georeference_overrides(self) -> dict[str, Any]:
        """The `crs` and `swap_xy` that the answer sets on its file, in place of the file's own."""
        return self.model_dump(include=set(GEOREFERENCE_KEYS), exclude_none=True)

    def resolves(self, question: Question) -> bool:
        """Return whether it answers a question. An answer that names no file holds for any file."""
        same = (self.question, self.about) == (question.kind, question.about)
        return same and self.file in (None, question.file)

    def contradicts(self, other: "Answer") -> bool:
        """Return whether both answer the same question, and differently."""
        same = (self.question, self.about) == (other.question, other.about)
        of_one_file = self.file == other.file or None in (self.file, other.file)
        return same and of_one_file and self.answer != other.answer


def merge_answer(answers: Iterable[Answer], new: Answer) -> tuple[Answer, ...]:
    """Return the answers with a new one in place of any that it repeats or contradicts."""
    return (*(old for old in answers if old != new and not old.contradicts(new)), new)
