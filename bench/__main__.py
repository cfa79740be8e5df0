"""Times hopfield beside the best NumPy or Numba for the same work, with results checked equal."""

import argparse
import importlib
import os
import subprocess
import sys

# What holds each library to hopfield's lower instruction sets.
CAPS = {
    "HOPFIELD_ISA": ("avx2", "baseline"),
    "OPENBLAS_CORETYPE": ("Haswell", "Nehalem"),
    "NPY_DISABLE_CPU_FEATURES": (
        "X86_V4 AVX512_ICL AVX512_SPR",
        "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    ),
    "NUMBA_CPU_NAME": ("haswell", "nehalem"),
    "NUMBA_CPU_FEATURES": ("", ""),
    "ATEN_CPU_CAPABILITY": ("avx2", "default"),
    "ONEDNN_MAX_CPU_ISA": ("AVX2", "SSE41"),
    "MKL_ENABLE_INSTRUCTIONS": ("AVX2", "SSE4_2"),
    "FAISS_SIMD_LEVEL": ("AVX2", "NONE"),
}
ISAS = ["avx2", "baseline"]

parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
parser.add_argument(
    "suite",
    nargs="?",
    default="targets",
    choices=[
        "targets",
        "modern",
        "replicas",
        "modellers",
        "compiled",
        "wide",
        "stress",
        "ablation",
        "history",
    ],
    help="one family of models' rows, every call at shapes drawn from a seed, the limits, "
    "what each fast path earns, or what a detour costs",
)
parser.add_argument("--only", default="", help="run the rows whose name matches this pattern")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--isa", choices=ISAS, help="cap hopfield and every rival alike")
parser.add_argument("--alone", action="store_true", help="time only hopfield, to compare builds")
options = parser.parse_args()

# These must be settled before NumPy loads: some machines set them to slow kernels.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
if options.isa:
    os.environ.update({name: caps[ISAS.index(options.isa)] for name, caps in CAPS.items()})

importlib.import_module(f"bench.{options.suite}").main(options)

if options.suite == "targets" and not (options.isa or options.only):
    print(flush=True)
    command = [sys.executable, "-m", "bench", "--isa", "avx2", "--only", "^present, Hebb"]
    subprocess.run(command + ["--alone"] * options.alone, check=True)
