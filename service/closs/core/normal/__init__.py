"""Estimators of normal means with known standard errors."""
