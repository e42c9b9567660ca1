"""Forecasts of counts from a history of periods, and what follows for a budget."""
