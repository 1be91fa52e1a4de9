"""A file that lies in the wrong place.

No study can be prepared with one, so the readers raise this question themselves, as a `PlacementError`.
"""

from slopewise.errors import PlacementError
from slopewise.workflow.questions.kind import QuestionKind

KIND = QuestionKind(
    PlacementError.KIND, lambda prepared: (), {PlacementError.ANSWER: "{file} is read {placement}."}
)
