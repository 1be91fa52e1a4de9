"""Train: choose models and optimizers, and watch them learn."""

from slopewise.web import session
from slopewise.web.panels.train import learning, models, training, validation

study = session.require_data()

note = training.show_train_controls(study)
training.show_training_status(study)
session.show_lazy_tabs(
    {
        "Models": lambda: models.show_model_entries(study),
        "Non-landslides": lambda: validation.show_sampling_settings(study, session.get_prepared(study)),
        "Validation": lambda: validation.show_validation_settings(study, session.get_prepared(study)),
    }
)
learning.preload_chart_library()
note.caption(training.describe_training_time(study))  # last, since it waits for the samples
