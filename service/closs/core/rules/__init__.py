"""Closed-form estimators of Poisson means, one module for each family."""
