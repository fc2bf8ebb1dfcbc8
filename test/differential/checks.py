"""Checks one kernel against the reference interpreter: first tilec's code, then Triton's."""

import re
from dataclasses import dataclass

from devices import import_package, run
from launches import Launch

PASSED, FAILED, TOO_LARGE, REFUSED = "passed", "failed", "too large", "refused"

# What a kernel's layout IR or PTX shows of the paths that it took through the compiler.
PATHS = {
    "dots by multiply-adds": r"precision=ieee",
    "mma.sync": r"mma\.sync\.aligned",
    "block-scaled mma.sync": r"mma\.sync\S*block_scale",
    "block-scaled tcgen05": r"tcgen05\.mma\S*block_scale",
    "wgmma from shared memory": r"wgmma\.mma_async\S+ {[^}]*}, \w",
    "wgmma from registers": r"wgmma\.mma_async\S+ {[^}]*}, {",
    "wgmma from tf32 or 8-bit registers": r"wgmma\.mma_async\S+k(8|32)\.\S+ {[^}]*}, {",
    "tcgen05 from shared memory": r"tcgen05\.mma\S+ \S+ left",
    "tcgen05 from tensor memory": r"tcgen05\.mma\S+ \S+ \[",
    "a multiplier": r"reserve .*#tensor",
    "two stages of sums": r"buffer<2> .*#tensor",
    "dots in flight": r"wgmma\.wait_group\S+\s+[1-9]",
    "cp.async rings": r"cp\.async\.commit_group",
    "a producer warp": r"role warps=1 do",
    "a producer warpgroup": r"setmaxnreg",
    "persistence": r"\npersistent\n",
    "a producer's copies": r"cp\.async\.mbarrier\.arrive",
    "TMA loads": r"mbarrier::complete_tx",
    "fitted boxes": r"fitted=1",
    "slow boxes": r"cp\.async\.wait_all;\s+fence\.proxy\.async",
    "TMA stores": r"cp\.async\.bulk\.commit_group",
    "doubled rings": r"ring_copies",
    "a delayed dot": r"bra\.uni skipped",
    "a held left operand": r"@never st",
    "ping-pong": r"bar\.arrive",
    "a skewed swizzle": r", skewed>",
    "ldmatrix": r"ldmatrix\.",
    "stmatrix": r"stmatrix\.",
    "shuffles": r"shfl\.sync",
    "redux": r"redux\.sync",
    "128-bit accesses": r"ld\.global\S*\.v4\.b32",
    "guarded divisions": r"constant 2147483647 : i32\[(?s:.*)= (rem|div) ",
    "guessed dividends": r"ld\.global\.b\d+ value",
    "atomics": r"\batom\.",
}


@dataclass(frozen=True)
class Case:
    name: str
    text: str
    architecture: str


@dataclass(frozen=True)
class Verdict:
    outcome: str
    reason: str = ""
    paths: tuple[str, ...] = ()
    spoils_process: bool = False


def verdict_on_result(difference, paths=()):
    return Verdict(FAILED if difference else PASSED, difference or "", paths)


class Checker:
    def __init__(self, tilec, device, peer):
        self.tilec, self.peer, self.package = tilec, peer, import_package(tilec)
        self.device, self.reference = self.package.library.Device(device), self.package.library.Device("ref")

    def verdict_on_error(self, error):
        reason = re.sub(r"^.*?error: ", "", str(error).splitlines()[0])
        if isinstance(error, self.package.OutOfResources):
            return Verdict(TOO_LARGE, reason)
        return Verdict(FAILED, reason, spoils_process="the CUDA context is lost" in str(error))

    def check(self, case):
        """Yields a verdict on tilec, and then, if there is a peer and tilec passed, one on that."""
        launch = Launch(case.text, self.tilec)
        try:
            result, code = run(
                self.package, self.device, case.text, launch, int(re.search(r"\d+", case.architecture)[0])
            )
            expected, _ = run(self.package, self.reference, case.text, launch)
            paths = tuple(path for path, mark in PATHS.items() if re.search(mark, code))
            verdict = verdict_on_result(launch.difference(result, expected), paths)
        except self.package.TilecError as error:
            verdict = self.verdict_on_error(error)
        yield verdict
        if self.peer and verdict.outcome == PASSED:
            yield self.check_peer(launch, expected)

    def check_peer(self, launch, expected):
        try:
            compiled = self.peer.compile_for(self.device, launch)
        except Exception as error:
            while error.__cause__:
                error = error.__cause__
            words = getattr(error, "error_message", None) or str(error) or type(error).__name__
            return Verdict(REFUSED, words.strip().splitlines()[0])
        try:
            return verdict_on_result(launch.difference(self.peer.run(self.device, launch, compiled), expected))
        except self.package.TilecError as error:
            return self.verdict_on_error(error)
