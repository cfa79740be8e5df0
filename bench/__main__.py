"""Times hopfield beside the best NumPy or Numba for the same work, with results checked equal."""

import argparse
import importlib
import os
import subprocess
import sys

# For each of hopfield's lower instruction sets: OpenBLAS's kernels and Numba's CPU to match.
PEERS = {"avx2": ("Haswell", "haswell"), "baseline": ("Nehalem", "nehalem")}

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument(
    "suite",
    nargs="?",
    default="targets",
    choices=["targets", "modern", "replicas", "modellers", "compiled", "wide", "stress"],
    help="one family of models' rows, every call at shapes drawn from a seed, or the limits",
)
parser.add_argument("--only", default="", help="run the rows whose name matches this pattern")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--isa", choices=[*PEERS], help="cap hopfield, OpenBLAS and Numba alike")
options = parser.parse_args()

# These must be settled before NumPy loads: some machines set them to slow kernels.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
if options.isa:
    core, cpu = PEERS[options.isa]
    os.environ.update(
        HOPFIELD_ISA=options.isa, OPENBLAS_CORETYPE=core, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=""
    )

importlib.import_module(f"bench.{options.suite}").main(options)

if options.suite == "targets" and not (options.isa or options.only):
    print(flush=True)
    command = [sys.executable, "-m", "bench", "--isa", "avx2", "--only", "^present, Hebb"]
    subprocess.run(command, check=True)
