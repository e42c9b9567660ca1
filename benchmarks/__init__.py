"""Speed and accuracy against peers. Run `python -m benchmarks` from the repository's root."""
