"""Background work: a queue in the server and a warm worker process."""
