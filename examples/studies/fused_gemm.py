"""Fused bf16 GEMMs: GELU after, a matrix added after, exp before. One 4096 cube, and a batch of sixteen 1024 cubes.

Each is tuned and timed under two timers, beside Triton on the same source, cuBLAS with its own epilogue and `beta`, and
cuBLAS with a second kernel.
"""

import os
import sys

from study import Study, program


def main() -> int:
    study = Study(__doc__, ["events", "graph"])
    sweeps = study.sweeps("BATCH=1,2" if study.is_small else "BATCH=1,16", "FUSION=gelu,add,exp")
    rivals = {"Triton": program("triton"), "unfused cuBLAS": program("eager", "fused")}
    if study.has_gpu and "TILEC_REHEARSE" not in os.environ:  # it has no form for the CPU
        rivals["fused cuBLAS"] = program("eager", "fused", "cublas_rivals.py")
    for timer in study.parts if study.has_gpu else study.parts[:1]:
        words = ["-k", "fused", *sweeps, "--timer", timer]
        study.bench(f"fused_{timer}", "gemm.tile", *words, rivals=rivals, judge="fused")
    return study.status


if __name__ == "__main__":
    sys.exit(main())
