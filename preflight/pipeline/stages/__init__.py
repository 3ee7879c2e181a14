"""The stages of a run. `pipeline/prestart.py` and `commands/run.py` put them in order."""
