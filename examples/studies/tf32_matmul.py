"""A row-major tf32 matmul from 256 to 4096 in steps of 128, beside cuBLAS, Triton, CUTLASS and edited layout IR."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from study import HERE, Study, program

ROWS, COLUMNS = 256, 128


def with_a_stage_less(layouts: str) -> str:
    """Takes one of the rings' four stages. A ring's turn counts through twice its stages, so it then ends at 5."""
    edited, rings = re.subn(r"buffer<4>", "buffer<3>", layouts)
    edited, turns = re.subn(r"constant 7 : i32", "constant 5 : i32", edited)
    if not rings or not turns:
        raise ValueError("the layout IR has no rings of four stages to edit")
    return edited


def edited_rival(study: Study, folder: Path) -> dict[str, str]:
    shape = [f"BM={ROWS}", f"BN={COLUMNS}", "BK=32", "--num-warps", "8", "--num-stages", "4"]
    command = [study.tilec, "compile", str(HERE / "gemm.tile"), "-k", "matmul", *shape, "--emit", "layouts"]
    layouts = subprocess.run(command, capture_output=True, text=True).stdout
    if layouts and "specialise" not in layouts:
        print("the edited layouts are skipped: the edit is for Hopper's producer warp")
        return {}
    path = folder / "matmul_edited.ir"
    path.write_text(with_a_stage_less(layouts))
    return {"edited layouts": f"{path}(grid=cdiv(M,{ROWS})*cdiv(N,{COLUMNS}))"}


def main() -> int:
    study = Study(__doc__, ["sweep"])
    sweeps = study.sweeps("M=N=K=80,144" if study.is_small else "M=N=K=256:4096:128")
    rivals = {"cuBLAS": "cublas.gemm(a,b,c,M,N,K,NN)", "Triton": program("triton"), "CUTLASS": program("cutlass")}
    with tempfile.TemporaryDirectory() as folder:
        rivals |= edited_rival(study, study.out or Path(folder))
        study.bench("tf32_matmul", "gemm.tile", "-k", "matmul", *sweeps, rivals=rivals, judge="matmul")
    return study.status


if __name__ == "__main__":
    sys.exit(main())
