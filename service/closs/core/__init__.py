"""The mathematics: pure functions of arrays, with no I/O and no settings."""
