"""Compiles every .pyx under src/; the project's metadata is in pyproject.toml."""

import os
import sys
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("HOPFIELD_CHECKED") == "1"
MSVC = sys.platform == "win32"
X86_VARIANTS = not MSVC and sysconfig.get_platform().endswith("x86_64")
BUILD = "build/checked" if CHECKED else "build/release"

AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vpopcntdq", "vnni", "vbmi2")]
VARIANT_FLAGS = {"avx2": AVX2, "avx512": [*AVX2, *AVX512, "-mprefer-vector-width=512"]}

# These follow the user's CFLAGS, and so override them. The linker needs them too, or fast-math
# would switch off subnormal numbers for the whole process. A fused multiply-add rounds once where
# the other instruction sets round twice.
EXACT = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations", "-ffp-contract=off"]
FLAGS = (
    ["/fp:precise"]
    if MSVC
    else [*EXACT, "-fno-trapping-math", "-fno-math-errno", "-g0", "-fno-wrapv"]
)
SANITIZERS = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
CHECK_FLAGS = SANITIZERS if CHECKED else []


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[numpy.get_include(), "src/hopfield/_kernels"],
        depends=sorted(header.as_posix() for header in Path("src").rglob("*.h")),
        define_macros=[
            ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
            ("X86_VARIANTS", str(int(X86_VARIANTS))),
        ],
        extra_compile_args=FLAGS + VARIANT_FLAGS.get(source.stem, []) + CHECK_FLAGS,
        extra_link_args=[] if MSVC else EXACT + CHECK_FLAGS,
    )


sources = sorted(Path("src").rglob("*.pyx"))
setup(
    ext_modules=cythonize(
        [extension(s) for s in sources if X86_VARIANTS or s.stem not in VARIANT_FLAGS],
        build_dir=BUILD,
        include_path=["src"],
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
)
