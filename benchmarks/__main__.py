"""Runs the speed benchmarks named on the command line, or all of them, and prints their tables."""

import os
import sys
from importlib import import_module
from pathlib import Path

# One thread on both sides. NumPy and Numba read these when they are first imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

if __name__ == "__main__":
    known = sorted(path.stem for path in (Path(__file__).parent / "speed").glob("[a-z]*.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"No benchmark {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    for name in sys.argv[1:] or known:
        print(f"\n## {name}\n\n| Work | Baseline | closs | Baseline | Ratio | Target |")
        print("|---" * 6 + "|")
        for row in import_module(f"benchmarks.speed.{name}").run():
            print(row, flush=True)
