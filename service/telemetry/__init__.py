"""Metrics, logs and the record of a request. May import only the modules at the top of `service`."""
