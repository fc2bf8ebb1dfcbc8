"""The source against the table of folders in docs/architecture.md."""

import graphlib
import os
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_FILES_AT_TOP = 30


def read_table():
    """For each folder, those that it may include from."""
    page = (ROOT / "docs" / "architecture.md").read_text()
    uses, owners = {}, {}
    for folder, job, used in re.findall(r"^\| `([\w/]+/)` \| (.*) \| (.*) \|$", page, re.MULTILINE):
        above = {each for each in uses if owners.get(each, folder) == folder}
        uses[folder] = above if used == "the above" else set(re.findall(r"`(.*?)`", used))
        assert uses[folder] <= above, f"{folder} uses a folder that does not stand higher"
        if owner := re.search(r"Only `(.*?)` uses it", job):
            owners[folder] = owner[1]
    return uses


USES = read_table()
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text()
    for top in {folder.partition("/")[0] for folder in USES}
    for path in (ROOT / top).rglob("*")
    if path.suffix in (".c", ".h", ".def")
}


def folder_of(path):
    """None for tilec.h, and for a file that is named from beside it."""
    return max((folder for folder in USES if path.startswith(folder)), key=len, default=None)


def forbidden_includes(path, text):
    allowed = USES[folder_of(path)] | {folder_of(path), None}
    return [name for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE) if folder_of(name) not in allowed]


def calls_between_files():
    """For each source file of the library, those whose functions and data it names."""
    objects = Path(os.environ["OBJECTS"]).read_text().splitlines()
    listing = subprocess.check_output([os.environ["NM"], "-APg", *objects], text=True)
    homes, needs = {}, {}
    for source, symbol, kind in re.findall(r"tilec_core\.dir[./]+(\S+)\.o: (\S+) (\w)", listing):
        if kind == "U":
            needs.setdefault(source, set()).add(symbol)
        else:
            homes[symbol] = source
    return {source: {homes[each] for each in symbols if each in homes} for source, symbols in needs.items()}


class Folders(unittest.TestCase):
    def test_includes_follow_the_table(self):
        self.assertGreater(len(SOURCES), 300)
        faults = {path: names for path, text in SOURCES.items() if (names := forbidden_includes(path, text))}
        self.assertEqual(faults, {})

    def test_a_wrong_include_would_be_noticed(self):
        for path, name in [
            ("runtime/sim/warp.c", "compiler/ir/ir.h"),
            ("runtime/code.c", "runtime/devices/device.h"),
            ("runtime/tuning/race.c", "runtime/devices/cuda/gpu.h"),
            ("cli/commands/run.c", "runtime/code.h"),
        ]:
            self.assertEqual(forbidden_includes(path, f'#include "{name}"'), [name])

    def test_only_the_devices_ask_which_device_it_is(self):
        asks = re.compile(r"cuda_device\.h|cpu_devices\.h|info\.kind\b|[!=]= TILEC_DEVICE_")
        outside = [path for path in SOURCES if path.startswith("runtime/") and not path.startswith("runtime/devices/")]
        self.assertEqual([path for path in outside if asks.search(SOURCES[path])], [])

    def test_the_runtimes_top_is_small(self):
        self.assertLessEqual(sum(path.is_file() for path in (ROOT / "runtime").iterdir()), MOST_FILES_AT_TOP)

    # A public function is declared in tilec.h, so no include shows a call of it.
    def test_the_runtime_calls_one_way(self):
        calls = calls_between_files()
        order = list(USES)
        for source in filter(lambda source: source.startswith("runtime/"), calls):
            rank = order.index(folder_of(source))
            lower = [each for each in calls[source] if folder_of(each) and order.index(folder_of(each)) > rank]
            self.assertEqual(lower, [], source)
        core = {source: called for source, called in calls.items() if folder_of(source) in ("runtime/", "runtime/jit/")}
        self.assertIn("runtime/jit/request.c", core["runtime/jit/launch.c"])
        graphlib.TopologicalSorter(core).prepare()  # names any cycle
