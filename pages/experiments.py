"""Experiments: the papers' sweeps, and any of your own."""

from slopewise.web import session
from slopewise.web.panels import experiments

study = session.require_data()

request = experiments.choose(study)
experiments.run_and_show(study, request, experiments.results)
