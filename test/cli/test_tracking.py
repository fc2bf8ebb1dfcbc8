"""track on real compiles, and compare on records with given samples."""

import json
import os
import random
import statistics
import subprocess
import xml.etree.ElementTree as ElementTree

from command import ADD, EXAMPLES, TILEC, CommandTest

# Times with the spread and the outliers of two runs of one build, in ms.
QUIET = [2.71, 2.69, 2.74, 2.70, 2.95, 2.68, 2.72, 2.73, 2.69, 2.77, 2.70, 2.71, 4.10, 2.72, 2.75]
AGAIN = [2.76, 2.73, 2.71, 3.32, 2.78, 2.74, 2.72, 2.80, 2.75, 2.73, 2.79, 2.74, 2.72, 2.91, 2.76]


STORES = """
@tilec.launch(args=dict(x="*i32"))
@triton.jit
def k(x):
    for i in tl.static_range({}):
        tl.store(x + 2 * i, tl.load(x + i) + i)
"""
TUNED = """
@tilec.launch(args=dict(x="*i32"))
@triton.autotune([triton.Config(dict(IS_LONG=is_long)) for is_long in (False, True)], key=[])
@triton.jit
def k(x, IS_LONG: tl.constexpr):
    for i in tl.static_range({} if IS_LONG else 1):
        tl.store(x + 2 * i, tl.load(x + i) + i)
"""


def kernel(name, samples=QUIET, scale=1.0, **more):
    samples = [scale * sample for sample in samples]
    median = statistics.median(samples)
    phases = {"parse": 0.5, "assign_layouts": median - 2, "emit_ptx": 1.5}
    return dict(name=name, to_ptx_ms=median, phases=phases, samples={"to_ptx_ms": samples}, ptx_bytes=1000) | more


class Compare(CommandTest):
    def compare(self, old, new, *options, status, before=None, after=None):
        self.write("old.json", {"kernels": old, **(before or {})})
        self.write("new.json", {"kernels": new, **(after or {})})
        return self.tilec("compare", "old.json", "new.json", *options, status=status)

    def report(self, *arguments, **keywords):
        return json.loads(self.compare(*arguments, "--format=json", **keywords).stdout)

    def test_noise_is_no_regression(self):
        self.assertIn("No regression", self.compare([kernel("a")], [kernel("a", AGAIN)], status=0).stdout)
        scattered = [2.0, 4.1, 2.7, 3.9, 3.1]
        self.compare([kernel("a", scattered)], [kernel("a", scattered, 1.2)], status=0)

    def test_samples_that_cannot_tell_are_inconclusive(self):
        scattered = [2.0, 4.1, 2.7, 3.9, 3.1]
        for old, new, scale in [
            (scattered, scattered, 1.4),
            (scattered, scattered, 1),
            ([3], [3], 1.3),
            (QUIET, [3], 1),
        ]:
            records = [kernel("noisy", old), kernel("calm")], [kernel("noisy", new, scale), kernel("calm")]
            for form in ("table", "markdown"):
                text = self.compare(*records, f"--format={form}", status=0).stdout
                self.assertRegex(text, r"inconclusive without more --runs: noisy\b")
                self.assertNotIn("No regression", text)
            verdicts = [each["verdict"] for each in self.report(*records, status=0)["kernels"]]
            self.assertEqual(verdicts, ["inconclusive", "same"])
        self.compare([kernel("a", [3])], [kernel("a", [6])], status=1)

    def test_a_regression_names_its_kernel_and_phase(self):
        done = self.compare([kernel("a"), kernel("b")], [kernel("a", AGAIN), kernel("b", AGAIN, 1.2)], status=1)
        self.assertRegex(done.stdout, r"\nb .*regressed, most in assign_layouts")
        self.assertRegex(done.stdout, r"\na .*same")
        self.assertIn("b (assign_layouts)", done.stderr)

    def test_the_threshold_and_the_direction_matter(self):
        self.compare([kernel("a")], [kernel("a", AGAIN, 1.2)], "--threshold=25", status=0)
        self.assertIn("improved", self.compare([kernel("a")], [kernel("a", AGAIN, 0.8)], status=0).stdout)

    def test_the_p_value_is_students(self):
        # The logarithms are 0, 1, 2 and 3, 4, 5, so t is 3 / sqrt(2/3) on 4 degrees of freedom.
        old, new = ([kernel("a", [2.718281828**power for power in powers])] for powers in ((0, 1, 2), (3, 4, 5)))
        self.assertAlmostEqual(self.report(old, new, "--threshold=0", status=0)["kernels"][0]["p"], 0.010656, 5)

    def test_the_bar_rises_with_the_number_of_kernels(self):
        samples = [2.6, 2.7, 2.8]
        old, new = [kernel("a", samples)], [kernel("a", samples, 1.22)]
        self.compare(old, new, status=1)
        others = [kernel(f"other{i}", samples) for i in range(30)]
        self.compare(old + others, new + others, status=0)

    def test_a_slowdown_too_noisy_in_each_kernel_shows_in_the_suite(self):
        samples = [2.0, 2.5, 3.0, 3.5, 4.0]
        old, new = ([kernel(f"k{i}", samples[i:] + samples[:i], scale) for i in range(5)] for scale in (1, 1.15))
        report = self.report(old, new, status=1)
        self.assertEqual({each["verdict"] for each in report["kernels"]}, {"inconclusive"})
        self.assertEqual(report["suite"]["verdict"], "regressed")

    def test_a_slower_or_busier_machine_is_no_regression(self):
        paces = dict(before={"yardstick_ms": [1.0] * 15}, after={"yardstick_ms": [1.3] * 15})
        self.assertIn("1.30 times", self.compare([kernel("a")], [kernel("a", AGAIN, 1.3)], status=0, **paces).stderr)
        self.compare([kernel("a")], [kernel("a", AGAIN, 1.6)], status=1, **paces)
        busy = kernel("a", AGAIN, 2)
        busy["samples"]["preempted_ms"] = AGAIN
        self.compare([kernel("a")], [busy], status=0)

    def test_records_without_samples_go_by_the_threshold(self):
        for time, status in ((10.4, 0), (10.6, 1)):
            self.compare([{"name": "a", "to_ptx_ms": 10}], [{"name": "a", "to_ptx_ms": time}], status=status)

    def test_the_time_to_a_cubin_is_gated_where_both_records_have_it(self):
        def assembled(ms):
            entry = kernel("a", to_cubin_ms=ms + 2.72, assemble_ms=ms)
            entry["samples"]["to_cubin_ms"] = [ms + sample for sample in QUIET]
            return [entry]

        self.assertRegex(self.compare(assembled(50), assembled(60), status=1).stdout, "to_cubin_ms.*most in assemble")
        self.assertIn("only one record", self.compare([kernel("a")], assembled(60), status=0).stderr)

    def test_counts_gate_exactly(self):
        old = [kernel("a", layout_cache={"misses": 7})]
        self.compare(old, [kernel("a", AGAIN, 2)], "--metric=ptx_bytes", status=0)
        self.compare(old, [kernel("a", ptx_bytes=1001)], "--metric=ptx_bytes", status=1)
        self.compare(old, [kernel("a", ptx_bytes=1010)], "--metric=ptx_bytes", "--threshold=1", status=0)
        self.compare(old, [kernel("a", layout_cache={"misses": 8})], "--metric=layout_cache.misses", status=1)
        self.assertIn("did you mean 'ptx_bytes'?", self.compare(old, old, "--metric=ptx_byte", status=2).stderr)

    def test_kernels_that_come_go_or_fail(self):
        broken = lambda name: {"name": name, "error": "k.py:1:1: error: no\nsecond line"}
        old = [kernel("breaks"), kernel("goes"), broken("heals"), broken("stays")]
        report = self.report(old, [broken("breaks"), kernel("comes"), kernel("heals"), broken("stays")], status=1)
        verdicts = dict(breaks="newly fails", comes="added", heals="fixed", stays="still fails", goes="missing")
        self.assertEqual({each["name"]: each["verdict"] for each in report["kernels"]}, verdicts)
        self.assertEqual(report["regressions"], 1)
        self.assertIn("no kernel in common", self.compare([kernel("a")], [kernel("b")], status=1).stderr)

    def test_any_kernel_that_fails_fails_the_comparison(self):
        broken = {"name": "b", "error": "k.py:1:1: error: no"}
        for old, saying in [([kernel("a")], "newly fails"), ([kernel("a"), broken], "still fails")]:
            done = self.compare(old, [kernel("a"), broken], "--metric=ptx_bytes", status=1)
            self.assertIn(f"{saying} to compile: b", done.stderr)
            self.assertNotIn("No regression", done.stdout)

    def test_what_was_not_compared_is_named(self):
        done = self.compare(
            [kernel("a", arch="sm_80"), kernel("b")], [kernel("a", arch="sm_89"), kernel("c")], status=0
        )
        self.assertIn("only the old record has it: b.", done.stdout)
        self.assertIn("only the new record has it: c.", done.stdout)
        self.assertIn("the target differ for a", done.stderr)

    def test_the_order_of_arguments_is_no_difference(self):
        old = [kernel("a", arguments="n=1 m=2", num_warps=4)]
        self.assertEqual(self.compare(old, [kernel("a", arguments="m=2 n=1", num_warps=4.0)], status=0).stderr, "")
        self.assertIn("differ for a", self.compare(old, [kernel("a", arguments="n=2 m=1")], status=0).stderr)

    def test_a_long_history_takes_the_memory_of_a_short_one(self):
        self.write("r.json", {"kernels": [kernel(f"k{i}") for i in range(300)]})
        short, long = (self.peak_bytes("compare", *["r.json"] * count, "--svg=history.svg") for count in (3, 100))
        self.assertLess(long - short, 10 << 20)  # the records' trees would take 60 MiB

    def test_it_says_what_changed(self):
        old, slower = [kernel("a", source_hash="1")], kernel("a", AGAIN, 2, source_hash="1")
        self.assertIn("source changed", self.compare(old, [slower | {"source_hash": "2"}], status=1).stdout)
        before, after = ({"tilec": {"build": name}, "machine": {"cpu": name}} for name in "xy")
        done = self.compare(old, [slower], status=1, before=before, after=after)
        self.assertIn("; tilec changed", done.stdout)
        self.assertIn("machines differ in cpu", done.stderr)

    def test_names_stay_text(self):
        name = "<b>|&\n*é\uffff"
        old, new = [kernel(name)], [kernel(name, AGAIN)]
        markdown = self.compare(old, new, "--format=markdown", "--svg=series.svg", status=0).stdout
        self.assertIn("\n| \\<b\\>\\|\\& | ", markdown)
        self.assertIn("<b>|& *é +1%", ElementTree.parse(self.folder / "series.svg").getroot().itertext())

    def test_what_is_no_record_is_refused(self):
        good = self.write("good.json", {"kernels": [kernel("a")]})
        for content, saying in [
            ('{"kernels": [', "bad.json:1:"),
            ('{"kernels": [], "kernels": []}', "duplicate object key"),
            ([], "not a record"),
            ({"version": 2, "kernels": []}, "version 2"),
            ({"kernels": [7]}, "no name"),
            ({"kernels": [kernel("a")] * 2}, "two kernels"),
            ({"kernels": [{"name": "a"}]}, "no to_ptx_ms"),
            ({"kernels": [kernel("a", [1, -1, 1])]}, "positive"),
        ]:
            self.refuses("compare", good, self.write("bad.json", content), status=1, saying=saying)


class Reports(CommandTest):
    def setUp(self):
        super().setUp()
        self.name = 'a<&"\n%,:b'
        here = dict(path="./kernels/a,b.py", line=7)
        broken = {"name": "broken", "error": "kernels/c:d.py:3:9: error: no 100%\n    x <\n"}
        self.write("old.json", {"kernels": [kernel(self.name), kernel("calm"), kernel("broken"), kernel("gone")]})
        self.write("new.json", {"kernels": [kernel(self.name, AGAIN, 1.5, **here), kernel("calm", AGAIN), broken]})

    def test_junit_has_a_case_for_each_verdict(self):
        done = self.tilec("compare", "old.json", "new.json", "--format=junit=r.xml", status=1)
        self.assertIn("regressions", done.stdout)  # the table
        (suite,) = ElementTree.parse(self.folder / "r.xml").getroot()
        cases = {case.get("name"): case for case in suite.iter("testcase")}
        outcomes = {
            'a<&" %,:b': "failure",
            "whole suite": "failure",
            "calm": "system-out",
            "broken": "error",
            "gone": "skipped",
        }
        self.assertEqual({name: case[0].tag for name, case in cases.items()}, outcomes)
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "errors", "skipped")], list("5211"))
        self.assertEqual(cases["broken"][0].text, "kernels/c:d.py:3:9: error: no 100%\n    x <\n")

    def test_annotations_stand_at_the_kernel_or_the_error(self):
        options = ["--format=github", "--format=markdown=m.md", "--format=json=r.json"]
        lines = self.tilec("compare", "old.json", "new.json", *options, status=1).stdout.splitlines()
        self.assertTrue(all(line.startswith("::") for line in lines))
        self.assertIn('::error file=kernels/a%2Cb.py,line=7,title=a<&"%0A%25%2C%3Ab%3A regressed::to_ptx_ms', lines[0])
        self.assertRegex(lines[2], r"^::error file=kernels/c%3Ad.py,line=3,title=broken.*no 100%25%0A    x <%0A$")
        self.assertEqual(self.read_json("r.json")["regressions"], 3)
        self.assertIn("| calm |", (self.folder / "m.md").read_text())

    def test_two_reports_need_two_places(self):
        self.refuses("compare", "old.json", "new.json", "--format=json", "--format=junit", saying="junit=PATH")
        self.refuses("compare", "old.json", "new.json", "--format=json=r", "--format=junit=r", saying="both write")


class History(CommandTest):
    def steps(self, levels, *options, noise=0.02, seed=0, moves_counts=True, extra=lambda place: {}):
        """Has kernel `a` follow the levels, in records whose names are in no order."""
        chance, names = random.Random(seed), []
        for place, level in enumerate(levels):
            scales = dict(a=level, b=1, c=1)
            kernels = [
                kernel(
                    name,
                    QUIET,
                    scale * chance.gauss(1, noise),
                    source_hash=str(place),
                    ptx_bytes=1000 * scale**moves_counts,
                )
                for name, scale in scales.items()
            ]
            record = {"kernels": kernels, "label": f"v{place + 1}", "date": f"2026-01-{place + 1:02}T00:00:00Z"}
            names.append(self.write(f"{chance.random()}.json", record | extra(place)))
        done = self.tilec("compare", *sorted(names), "--format=json", *options, status=None)
        return [(step["name"], step["label"]) for step in json.loads(done.stdout)["steps"]]

    def test_a_step_is_found_at_its_commit_and_noise_is_none(self):
        for seed in range(10):
            self.assertEqual(self.steps([1] * 5 + [1.15] * 9, seed=seed), [("a", "v6")])
            self.assertEqual(self.steps([1] * 5 + [1.3] * 9, seed=seed, moves_counts=False), [("a", "v6")])
            self.assertEqual(self.steps([1] * 5 + [1.2] * 9, seed=seed, noise=0.05), [("a", "v6")])
            self.assertEqual(self.steps([1] * 14, seed=seed), [])

    def test_each_step_is_named(self):
        self.assertEqual(self.steps([1] * 5 + [1.3] * 3 + [1] * 6), [("a", "v6"), ("a", "v9")])
        self.assertEqual(self.steps([1, 1, 1.5]), [("a", "v3")])
        self.assertEqual(self.steps([1, 1, 1.001, 1.001], "--metric=ptx_bytes"), [("a", "v3")])
        self.assertEqual(self.steps([1] * 5 + [1.15] * 9, "--threshold=20"), [])

    def test_a_commits_date_comes_before_the_records(self):
        backwards = lambda place: {"commit": {"hash": "f" * 40, "date": "2025-01-01T00:00:00Z", "ancestors": 9 - place}}
        self.assertEqual(self.steps([1.5] * 2 + [1] * 4, extra=backwards), [("a", "v2")])

    def test_a_slow_machine_is_no_step(self):
        levels = [1] * 3 + [1.4] * 3
        steps = self.steps(levels, extra=lambda place: {"yardstick_ms": [levels[place]] * 15})
        self.assertEqual(steps, [("b", "v4"), ("c", "v4")])  # which kept their times, and so took less work

    def test_one_disturbed_record_of_unchanged_kernels_is_no_step(self):
        names = [self.write(f"{i}.json", {"kernels": [kernel("a", QUIET, 2 if i == 2 else 1)]}) for i in range(6)]
        self.assertIn("4.json and 5.json. The history has no step.", self.tilec("compare", *names).stdout)

    def test_records_carry_their_commit(self):
        def git(*words):
            identity = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
            environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
            return subprocess.check_output(["git", *identity, *words], cwd=self.folder, env=environment, text=True)

        git("init", "--quiet")
        hashes = []
        for place, stores in enumerate([1, 1, 2, 2]):
            self.kernel(STORES.format(stores) + f"# {place}\n")
            git("add", "kernel.py")
            git("commit", "--quiet", "--message=change")
            hashes.append(git("rev-parse", "HEAD").strip())
            self.tilec("track", "kernel.py", "--runs=1", "-o", f"{9 - place}.json")
        done = self.tilec("compare", *(f"{number}.json" for number in range(6, 10)), "--metric=ptx_bytes")
        self.assertEqual(done.stdout.count("Step at"), 1)
        self.assertRegex(done.stdout, f"Step at {hashes[2][:12]}: for kernel.py:k, ptx_bytes .*; the kernel changed")
        self.kernel(STORES.format(3))
        record = json.loads(self.tilec("track", "kernel.py", "--runs=1", "--label=draft").stdout)
        self.assertEqual(
            (record["label"], record["commit"]["hash"], record["commit"]["is_modified"]), ("draft", hashes[3], True)
        )


class Trees(CommandTest):
    def plant(self, old, new):
        for tree, stores in dict(old=old, new=new).items():
            self.kernel(STORES.format(stores), f"{tree}/k.py")
            self.kernel(STORES.format(1), f"{tree}/calm.py")
            self.write(f"{tree}/suite.json", ["k.py", "calm.py"])

    def verdicts(self, *options, status):
        report = json.loads(self.tilec("compare", "old", "new", "--format=json", *options, status=status).stdout)
        return {each["name"]: each["verdict"] for each in report["kernels"]}

    def test_only_a_kernel_that_changed_can_regress(self):
        self.plant(1, 100)
        self.assertEqual(self.verdicts("--suite=suite.json", status=1), {"k.py:k": "regressed", "calm.py:k": "same"})
        self.plant(5, 5)
        self.assertEqual(set(self.verdicts("--threshold=0", status=0).values()), {"same"})

    def test_the_kernels_are_each_trees_own_wherever_the_suite_is(self):
        self.plant(1, 2)
        self.write("outside.json", ["k.py"])
        (self.folder / "old" / "suite.json").unlink()
        for suite in ("suite.json", "outside.json", self.folder / "new" / "suite.json"):
            self.assertEqual(self.verdicts("--suite", suite, "--metric=ptx_bytes", status=1)["k.py:k"], "regressed")
        self.refuses("compare", "old", "new", "--suite=no.json", status=1, saying="neither in old nor in new")
        self.refuses("compare", "old", "outside.json", saying="old is a folder and outside.json is not")

    def test_imports_are_each_trees_own(self):
        for tree, stores in dict(old=1, new=100).items():
            self.kernel("from sizes import N\n" + STORES.format("N"), f"{tree}/kernels/k.py")
            self.write(f"{tree}/library/sizes.py", f"N = {stores}\n")
        self.assertEqual(self.verdicts("--suite=kernels", "-Ilibrary", status=1), {"k.py:k": "regressed"})

    def test_a_failure_names_its_tree_and_line(self):
        self.plant(1, "nothing")
        done = self.tilec("compare", "old", "new", "--suite=suite.json", "--format=github", status=1)
        self.assertIn("::error file=new/k.py,line=8,title=k.py%3Ak%3A newly fails::", done.stdout)
        self.assertIn("k.py:k fails in new:", done.stderr)

    def test_a_regression_in_one_configuration_needs_all_of_them(self):
        for tree, stores in dict(old=2, new=3).items():
            self.kernel(TUNED.format(stores), f"{tree}/k.py")
        self.verdicts("--metric=ptx_bytes", status=0)
        verdicts = self.verdicts("--metric=ptx_bytes", "--all-configs", "--arch=sm_80", "--arch=sm_90a", status=1)
        self.assertEqual(list(verdicts.values()), ["same", "regressed"] * 2)
        self.assertRegex(list(verdicts)[1], r"k@sm_80\[.*IS_LONG=True")

    def test_the_time_to_a_cubin_is_compared(self):
        self.plant(1, 1)
        done = self.tilec("compare", "old", "new", "--suite=k.py", "--assemble", "--runs=1", "--format=json")
        ptx, cubin = json.loads(done.stdout)["kernels"]
        self.assertEqual((ptx["metric"], cubin["metric"]), ("to_ptx_ms", "to_cubin_ms"))


class Track(CommandTest):
    def track(self, suite, *options, status=0):
        self.tilec(
            "track", self.write("suite/suite.json", suite), "-o", "record.json", "--runs=2", *options, status=status
        )
        return self.read_json("record.json")

    def test_a_record_has_samples_phases_and_counts(self):
        self.tilec("track", EXAMPLES / "compile_set.json", "-o", "r.json", "--runs=3", "--filter=*max", "--assemble")
        (entry,) = self.read_json("r.json")["kernels"]
        self.assertAlmostEqual(entry["to_ptx_ms"], statistics.median(entry["samples"]["to_ptx_ms"]))
        self.assertEqual(len(entry["samples"]["phases"]["parse"]), 3)
        self.assertTrue(entry["layout_cache"]["misses"] and entry["registers"] and entry["source_hash"])
        self.tilec("compare", "r.json", "r.json")

    def test_a_failing_kernel_is_recorded_and_the_rest_go_on(self):
        suite = [{"name": "bad", "file": str(ADD), "args": {"BLOCK": 1000}}, {"file": "gone.py"}, str(ADD), str(ADD)]
        bad, gone, good, again = self.track(suite, status=1)["kernels"]
        self.assertIn("add.tile:", bad["error"])
        self.assertIn("gone.py", gone["error"])
        self.assertEqual((again["name"], again["ptx_bytes"]), (good["name"] + "#2", good["ptx_bytes"]))

    def test_a_suite_takes_folders_includes_and_defines(self):
        self.write("suite/library/sizes.py", "import os\nN = len(os.listdir())\n")
        source = "from sizes import N\n@tilec.launch(args=dict(x='*i32'))\n@triton.jit\ndef k(x):\n    tl.store(x, N)\n"
        self.kernel(source, "suite/kernels/deep/k.py")
        (entry,) = self.track({"kernels": ["kernels"], "include": ["library"], "defines": ["sizes.N=3"]})["kernels"]
        self.assertEqual((entry["name"], entry.get("error")), ("kernels/deep/k.py:k", None))

    def test_a_file_of_many_kernels_is_read_a_few_times_and_each_pays_for_it(self):
        count, top_level = 100, "for i in range(20000):\n    LAST = i\n"
        self.kernel(top_level + "".join(STORES.format(1).replace("def k", f"def k{i}") for i in range(count)))
        self.tilec("track", "kernel.py", "--runs=1", "-o", "r.json", "--trace=trace.json")
        kernels, events = self.read_json("r.json")["kernels"], self.read_json("trace.json")["traceEvents"]
        self.assertEqual([each["line"] - kernels[0]["line"] for each in kernels], list(range(0, 6 * count, 6)))
        stretches_us = sorted(event["dur"] for event in events if event["name"] == "parse")
        cheapest_us = 1000 * min(each["phases"]["parse"] for each in kernels)
        self.assertGreater(cheapest_us, 5 * stretches_us[len(stretches_us) * 9 // 10])

    def test_the_layout_cache_can_be_turned_off(self):
        converting = [str(EXAMPLES / "transpose.tile")]
        on, off = (self.track(converting, *flag)["kernels"][0]["layout_cache"] for flag in ([], ["--no-layout-cache"]))
        self.assertTrue(on["hits"] > 0 and off["hits"] == 0)

    def test_threads_make_the_same_ptx_and_show_in_the_trace(self):
        record = self.track([str(EXAMPLES / "transpose.tile")], "--threads=8", "--trace=trace.json")
        self.assertGreater(record["throughput"]["kernels_per_second"], 0)
        events = self.read_json("trace.json")["traceEvents"]
        self.assertEqual(len({event["tid"] for event in events if event["name"] == "emit_ptx"}), 9)

    def test_two_builds_take_turns(self):
        options = ["--suite", ADD, "--runs=2", "--metric=ptx_bytes"]
        self.tilec("compare", TILEC, TILEC, *options)
        self.write("other", f'#!/bin/sh\nshift\nexec "{TILEC}" track --num-warps=1 "$@"\n')
        (self.folder / "other").chmod(0o755)
        self.assertIn("regressed", self.tilec("compare", TILEC, "./other", *options, status=1).stdout)
        self.refuses("compare", TILEC, "./nothing", *options, status=1, saying="cannot run ./nothing")

    def test_two_builds_name_a_kernel_that_fails_once(self):
        suite = self.write("s.json", [str(ADD), {"name": "bad", "file": str(ADD), "args": {"BLOCK": 1000}}])
        done = self.tilec("compare", TILEC, TILEC, "--suite", suite, "--runs=2", status=1)
        self.assertRegex(done.stdout, r"\nbad +still fails")
        self.assertEqual(done.stderr.count("bad fails:"), 1)
        self.refuses("compare", TILEC, TILEC, "--suite", suite, "--device=cuda", status=3, saying="made no record")

    def test_what_is_no_suite_is_refused(self):
        for content, saying in [({}, "is no suite"), ([], "no kernel"), ([{}], 'no "file"'), ("[1,", "not JSON")]:
            self.refuses("track", self.write("s.json", content), status=1, saying=saying)
        self.refuses("track", ADD, "--filter=zzz", status=1, saying="--filter")
        self.refuses("track", ADD, "--run-time", status=3, saying="needs a GPU")
