"""Each module here has `run()`, which yields a `Row` for each comparison."""
