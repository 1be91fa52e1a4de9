"""Planning, training and tuning models.

`plan` decides the settings, and `fit` is the entry point. `tuning` searches settings with a swarm. `trainer` is the
loop for networks: `grouping` batches them, and `fitters` and `descent_fitter` step them. `estimate` and `limits`
predict time and memory.
"""
