"""Forecast accuracy by rolling origin, against the usual alternatives."""
