"""Experiments, each of which trains some models at several values of one setting.

A request is planned as trials, each of which is one model at one value. A sweep is the trials of one request.

    registry, variations   the papers' experiments, and the things that one can vary
    requests, editing      what is asked of an experiment, and saving an edit of that
    values                 suggesting, parsing and formatting a setting's values
    trials                 an experiment as a list of trials
    sweep, evaluate        `run_experiment`, and the training of one batch of trials; start here
    stored, legacy         finished sweeps, and the trials of release 0.1.0
"""
