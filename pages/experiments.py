"""Experiments: the papers' sweeps, and any of your own."""

from slopewise.web import session
from slopewise.web.panels import experiments

study = session.require_data()

request = experiments.select_experiment(study)
experiments.show_experiment_runner(study, request, experiments.show_sweep_results)
