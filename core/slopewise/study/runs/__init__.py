"""How runs are stored in a results folder.

reading, writing           `Run` and the results folder; start here
predictions, history       a run's predictions and its training curves
provenance                 the input files and the software that made it
protocol_scores            its scores under a paper's protocol
cache_key                  the key of whatever is derived from it
interruptions, migration   runs that a crash stopped, and runs of release 0.1.0
"""
