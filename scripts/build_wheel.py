"""Build the wheel that can be published into dist/, and check its tag, size and notices. `make wheel` runs this.

It runs in the environment that `scripts/setup wheel` makes, whose compiler and LLVM are for glibc 2.28.
"""

import os
import platform
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = Path(sys.prefix)
TRIPLE = f"{platform.machine()}-conda-linux-gnu"
PLATFORM = f"manylinux_2_28_{platform.machine()}"
SIZE_LIMIT = 30e6
SYSTEM_HEADERS = ["uthash.h", "utlist.h", "jansson.h", "jansson_config.h"]


def find_library(compiler: str | Path, name: str) -> Path:
    return Path(subprocess.check_output([compiler, f"-print-file-name={name}"], text=True).strip()).resolve(True)


def gather(folder: Path, files: list[Path]) -> Path:
    folder.mkdir()
    for file in files:
        (folder / file.name).symlink_to(file.resolve(True))
    return folder


def cmake_settings(scratch: Path) -> dict[str, str | Path]:
    compiler = TOOLS / "bin" / f"{TRIPLE}-gcc"
    # The system's own folder would bring its newer C library's headers with it.
    headers = gather(scratch / "include", [Path("/usr/include", name) for name in SYSTEM_HEADERS])
    # The linker finds only archives in this folder, so a user's machine needs none of these libraries.
    archives = [find_library(compiler, "libstdc++.a"), TOOLS / "lib" / "libz.a", TOOLS / "lib" / "libzstd.a"]
    link_flags = f"-L{gather(scratch / 'lib', archives)} -static-libgcc"
    return {
        "CMAKE_C_COMPILER": compiler,
        "CMAKE_CXX_COMPILER": TOOLS / "bin" / f"{TRIPLE}-g++",
        "CMAKE_EXE_LINKER_FLAGS": link_flags,
        "CMAKE_MODULE_LINKER_FLAGS": link_flags,
        "CMAKE_SHARED_LINKER_FLAGS": f"{link_flags} -Wl,--no-undefined",  # such as what only a newer glibc has
        "TILEC_LLVM_CONFIG": TOOLS / "bin" / "llvm-config",
        "TILEC_JANSSON": find_library("cc", "libjansson.a"),
        "TILEC_JANSSON_INCLUDE_DIR": headers,
        "TILEC_UTHASH_INCLUDE_DIR": headers,
    }


def build(scratch: Path) -> Path:
    settings = [f"--config-settings=cmake.define.{name}={value}" for name, value in cmake_settings(scratch).items()]
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", str(scratch), *settings, str(ROOT)], check=True)
    (wheel,) = scratch.glob("*.whl")
    return wheel


def give_tag(wheel: Path, folder: Path) -> Path:
    """auditwheel refuses the tag if any file needs a newer system than it stands for."""
    environment = os.environ | {"PATH": f"{TOOLS / 'bin'}:{os.environ['PATH']}"}
    repair = ["auditwheel", "repair", "--plat", PLATFORM, "--only-plat", "--wheel-dir", str(folder), str(wheel)]
    subprocess.run(repair, check=True, env=environment)
    (tagged,) = folder.glob("*.whl")
    subprocess.run(["auditwheel", "show", str(tagged)], check=True, env=environment)
    return tagged


def find_faults(wheel: Path) -> list[str]:
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    faults = [f"it holds {name}, for which there is no notice" for name in names if name.startswith("tilec.libs/")]
    for notice in (ROOT / "licenses").iterdir():
        if not any(name.endswith(f"/licenses/{notice.name}") for name in names):
            faults.append(f"it lacks the notice {notice.name}")
    if wheel.stat().st_size >= SIZE_LIMIT:
        faults.append(f"it must stay under {SIZE_LIMIT / 1e6:.0f} MB")
    return faults


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        wheel = give_tag(build(Path(scratch)), Path(scratch, "tagged"))
        print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB")
        if faults := find_faults(wheel):
            sys.exit("the wheel cannot be published: " + "; ".join(faults))
        folder = ROOT / "dist"
        folder.mkdir(exist_ok=True)
        for old in folder.glob("tilec-*.whl"):
            old.unlink()
        (folder / wheel.name).write_bytes(wheel.read_bytes())


if __name__ == "__main__":
    main()
