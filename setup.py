"""Compiles every .pyx under src/; the project's metadata is in pyproject.toml."""

import os
import re
import sys
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("HOPFIELD_CHECKED") == "1"
BUILD = "build/checked" if CHECKED else "build/release"
KERNELS = "src/hopfield/_kernels"
SHARED = "hopfield._cython_runtime"  # Cython's support code, compiled once for all modules

# On Windows, setuptools takes MSVC whatever CC says.
WINDOWS_CC = os.environ.get("CC", "") if sys.platform == "win32" else ""
CLANG_CL = "clang-cl" in WINDOWS_CC
MINGW = "clang" in WINDOWS_CC and not CLANG_CL

MACROS = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
if MINGW and sys.maxsize > 2**32:
    MACROS.append(("MS_WIN64", ""))  # which the headers of older Pythons define only for MSVC

AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vpopcntdq", "vnni", "vbmi2")]
VARIANT_FLAGS = {
    "hopfield._kernels.avx2": AVX2,
    "hopfield._kernels.avx512": [*AVX2, *AVX512, "-mprefer-vector-width=512"],
}

# These follow the user's CFLAGS, and so override them. The linker needs them too, or fast-math
# would switch off subnormal numbers for the whole process. A fused multiply-add rounds once where
# the other instruction sets round twice.
EXACT = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations", "-ffp-contract=off"]
FLAGS = [*EXACT, "-fno-trapping-math", "-fno-math-errno", "-g0", "-fno-wrapv"]
NO_X87 = ["-msse2", "-mfpmath=sse"]  # whose registers keep extra digits
SANITIZERS = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
CHECK_FLAGS = SANITIZERS if CHECKED else []

PROBE = """
#include "cpu.h"
#if X86_VARIANTS
char target[] = "<target variants>";
#elif defined(__i386__)
char target[] = "<target i386>";
#else
char target[] = "<target other>";
#endif
"""


class BuildForTarget(build_ext):
    """Takes the variants and flags from the compiler's target, which Python's platform may not be.

    A universal2 build has two targets, and a 32-bit Python may report its system's 64 bits.
    """

    def finalize_options(self) -> None:
        super().finalize_options()
        if MINGW and self.compiler is None:
            self.compiler = "mingw32"

    def build_extensions(self) -> None:
        msvc_style = self.compiler.compiler_type == "msvc"
        if msvc_style and CLANG_CL:
            if not self.compiler.initialized:
                self.compiler.initialize()
            self.compiler.cc = WINDOWS_CC.strip('"')
        targets = {"other"} if msvc_style and not CLANG_CL else self.targets()
        if "variants" not in targets:
            self.extensions = [e for e in self.extensions if e.name not in VARIANT_FLAGS]
        for e in self.extensions:
            own = VARIANT_FLAGS.get(e.name, [])
            if len(targets) > 1:  # universal2: a variant's Arm half is built, but never imported
                own = [word for flag in own for word in ("-Xarch_x86_64", flag)]
            flags = FLAGS + own + (NO_X87 if targets == {"i386"} else []) + CHECK_FLAGS
            if not msvc_style:
                e.extra_compile_args, e.extra_link_args = flags, EXACT + CHECK_FLAGS
            elif CLANG_CL:
                e.extra_compile_args = [f"/clang:{flag}" for flag in flags]
            else:
                e.extra_compile_args = ["/fp:precise"]
        super().build_extensions()

    def targets(self) -> set[str]:
        """Read from an object file, since a cross compiler's programs cannot be run."""
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(PROBE)
            (compiled,) = self.compiler.compile(  # link-time optimisation would encode the strings
                [str(probe)], folder, include_dirs=[KERNELS], extra_postargs=["-fno-lto"]
            )
            return set(re.findall(r"<target (\w+)>", Path(compiled).read_text("latin-1")))


def extension(source: Path) -> Extension:
    return Extension(
        ".".join(source.relative_to("src").with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[numpy.get_include(), KERNELS],
        depends=sorted(header.as_posix() for header in Path("src").rglob("*.h")),
        define_macros=MACROS,
    )


if __name__ == "__main__":  # Cython's worker processes may import this file
    sources = sorted(Path("src").rglob("*.pyx"))
    setup(
        ext_modules=cythonize(
            [*map(extension, sources), Extension(SHARED, [f"{BUILD}/_cython_runtime.c"])],
            build_dir=BUILD,
            include_path=["src"],
            nthreads=os.cpu_count(),
            shared_utility_qualified_name=SHARED,
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                "boundscheck": CHECKED,
                "initializedcheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
            },
        ),
        cmdclass={"build_ext": BuildForTarget},
        options={"build": {"build_base": BUILD}, "build_ext": {"parallel": os.cpu_count()}},
    )
