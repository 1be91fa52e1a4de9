"""Train: pick models and optimizers, and watch them learn."""

from slopewise.web import session
from slopewise.web.panels import entries, learning, protocol, train

study = session.require_data()

note = train.button(study)
train.learning_and_results(study)
session.lazy_tabs(
    {
        "Models": lambda: entries.entry_list(study),
        "Non-landslides": lambda: protocol.sampling(study, session.prepared(study)),
        "Validation": lambda: protocol.validation(study, session.prepared(study)),
    }
)
learning.load_charts()
note.caption(train.estimate(study))  # last, since it waits for the samples
