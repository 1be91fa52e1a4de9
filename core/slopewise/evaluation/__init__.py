"""Held-out scores, their intervals, and the baselines that they are compared with.

validation                   cross-validation, which fits recipes on each fold and scores them; start here
predictions                  scores beside their true labels, from which everything below is computed
curves, metrics, scores      ROC and capture curves, the metrics with their intervals, and what a run reports
baselines, verdict           simple models to beat, and which of several runs is best
periods, warnings            scores by period, and the warnings that follow from a run's scores
diagnostics, importance      diagnostic tables, factor importance and response curves
contrasts, leakage           how landslides differ from other ground, and factors that give the label away
"""
