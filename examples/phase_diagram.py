"""Where a memory survives, over load and temperature; one network a task on a process pool."""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import hopfield

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=2000)
    parser.add_argument("--out", default="phases.png")
    options = parser.parse_args()

    with ProcessPoolExecutor(initializer=hopfield.set_num_threads, initargs=(1,)) as pool:
        table = hopfield.experiments.retrieval(
            options.size,
            np.linspace(0.01, 0.18, 18),
            temperature=np.linspace(0, 1.1, 12),
            networks=3,
            cues=3,
            rng=0,
            executor=pool,
            progress=True,
        )
    hopfield.plot.phase_map(table).figure.savefig(options.out, dpi=110)
    print(f"{len(table)} cues; wrote {options.out}")
