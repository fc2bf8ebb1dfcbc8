#!/usr/bin/env python3
"""Show that the tests can fail: plant each fault of faults.py in a copy of the tree, and run them until one does.

The Python that runs this runs the tests too, so it needs NumPy and ml_dtypes.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from faults import FAULTS

ROOT = Path(__file__).resolve().parents[2]
REQUIRED_SHARE = 19 / 20
OWN_TEST = "planted_patterns"  # it fails whenever a fault is planted, which catches nothing
# These run kernels and need only the command, so they are the soonest to fail and the cheapest to build for.
KERNEL_TESTS = "conformance_|differential|cli_"


def with_fault(source, fault):
    if source.count(fault.old) != 1:
        sys.exit(
            f"{fault.path} holds this {source.count(fault.old)} times, not once: {fault.old!r}\n"
            f"Make {fault.name} in test/planted/faults.py plant the same fault in the code as it is now."
        )
    return source.replace(fault.old, fault.new)


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed in {cwd}:\n{done.stdout[-4000:]}")
    return done.stdout


def target_for(test):
    if (ROOT / "test" / "unit" / f"{test}.c").exists():
        return test
    return "tilec_command" if re.match(f"{KERNEL_TESTS}|passes_|codegen_", test) else "all"


class Copy:
    """The working tree, copied and configured. It is kept, so that the next run builds only what has changed."""

    def __init__(self, folder, jobs):
        self.folder, self.jobs = folder, str(jobs)
        self.copy_sources()
        output_of("cmake", "-S", ".", "-B", "build", f"-DTILEC_PYTHON={sys.executable}", cwd=folder)
        listed = re.findall(r"Test +#\d+: (\S+)", output_of("ctest", "--test-dir", "build", "-N", cwd=folder))
        self.tests = [name for name in listed if name != OWN_TEST]

    def copy_sources(self):
        listed = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
        names = {name for name in listed.split("\0") if (ROOT / name).is_file()}
        record = self.folder / "copied.txt"
        for name in set(record.read_text().splitlines() if record.exists() else []) - names:
            (self.folder / name).unlink(missing_ok=True)
        for name in names:
            source, copy = ROOT / name, self.folder / name
            if not copy.exists() or copy.read_bytes() != source.read_bytes():
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(source.read_bytes())
                copy.chmod(source.stat().st_mode)
        record.write_text("\n".join(names))
        if (ROOT / ".deps").exists() and not (self.folder / ".deps").exists():
            (self.folder / ".deps").symlink_to(ROOT / ".deps")

    def first_failure(self, tests):
        """The name and the output of the first of these tests to fail, or None. A failed build ends the run."""
        if not tests:
            return None
        targets = {target_for(name) for name in tests}
        output_of("cmake", "--build", "build", "-j", self.jobs, "--target", *targets, cwd=self.folder)
        command = ["ctest", "--test-dir", "build", "-j", self.jobs, "--stop-on-failure", "--output-on-failure"]
        command += ["--timeout", "300", "--no-tests=error", "-R", f"^({'|'.join(tests)})$"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, errors="replace")
        if not done.returncode:
            return None
        failure = re.search(r"Test +#\d+: (\S+) \.*\*\*\*", done.stdout)
        if not failure:
            sys.exit(f"ctest failed, but no test did:\n{done.stdout}{done.stderr}")
        return failure[1], done.stdout

    def catch(self, fault, only_likely):
        path = self.folder / fault.path
        source = path.read_text()
        path.write_text(with_fault(source, fault))
        try:
            left = self.tests
            for pattern in [fault.likely] if only_likely else [fault.likely, KERNEL_TESTS, ""]:
                if failure := self.first_failure([name for name in left if re.match(pattern, name)]):
                    return failure
                left = [name for name in left if not re.match(pattern, name)]
            return None
        finally:
            path.write_text(source)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="plant the faults whose name holds any of these")
    parser.add_argument("--check", action="store_true", help="only check that each fault can still be planted")
    parser.add_argument("--only-likely", action="store_true", help="give up on a fault after its likely tests")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    faults = [fault for fault in FAULTS if any(pattern in fault.name for pattern in options.patterns)]
    if not faults:
        parser.error("no fault has such a name")
    for fault in faults:
        with_fault((ROOT / fault.path).read_text(), fault)
    if options.check:
        return 0

    copy = Copy(ROOT / "build-planted", options.jobs)
    logs = copy.folder / "logs"
    logs.mkdir(exist_ok=True)
    catchers = []
    for fault in faults:
        start = time.monotonic()
        catcher, output = copy.catch(fault, options.only_likely) or (None, "")
        (logs / f"{fault.name}.txt").write_text(output)
        catchers += [catcher] if catcher else []
        print(f"{fault.name:44} {catcher or 'MISSED':36} {time.monotonic() - start:4.0f} s", flush=True)
    if failure := copy.first_failure(sorted(set(catchers))):
        sys.exit(f"{failure[0]} fails with no fault planted:\n{failure[1]}")
    print(f"{len(catchers)} of {len(faults)} caught; what the tests printed is in {logs}")
    return 0 if len(catchers) >= REQUIRED_SHARE * len(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
