"""Estimates of many Poisson means at once."""
