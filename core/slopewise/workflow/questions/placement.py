"""The question about a file that lies in the wrong place.

No study can be prepared with one, so the readers raise this question themselves, as a `GeoreferenceError`.
"""

from slopewise.questions import GeoreferenceError
from slopewise.workflow.questions.kind import QuestionKind

KIND = QuestionKind(
    GeoreferenceError.KIND, lambda prepared: (), {GeoreferenceError.ANSWER: "{file} is read {placement}."}
)
