"""Checks of the machine: at idle (`inventory`), and during a run (`telemetry`)."""
