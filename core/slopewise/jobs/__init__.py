"""Background work: a queue in the server and a warm worker process.

tasks                   the work that the dashboard can ask for; start here
job, queue, scheduler   one job, the queue that runs them, and their order
worker                  the worker process
journal                 a file for each job, so that a failed or lost one is reported
estimate                how long training will take
cluster, remote         the Dask executor, and what runs on its workers
"""
