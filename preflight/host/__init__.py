"""Reads this machine's GPUs and driver.

A call into a faulty driver may never return, so all reading happens in a worker process. `inventory` and `telemetry`
start the `_worker` modules of the same names, which print plain JSON and import nothing heavy.
"""
