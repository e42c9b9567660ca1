"""Fitted and Bayesian methods. Each gives a posterior, and all else follows from that."""
