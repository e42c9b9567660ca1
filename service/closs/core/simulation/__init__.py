"""Monte Carlo risk, in seeded chunks whose sums add up."""
