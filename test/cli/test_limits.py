"""Input past each stated limit gets an error that names it, within 2 CPU seconds and 1 GiB of address space.

Input within a limit must be accepted, and large input must not cost more than its size explains.
"""

import os
import resource
import subprocess
import tempfile

from command import ADD, TILEC, CommandTest

# A build that is not optimised is given longer.
SECONDS = 2 * float(os.environ.get("TILEC_TEST_SLOWDOWN", "1"))
MEMORY = 1 << 30
IR_HEADER = "tilec-ir 1 {}\ntarget sm=90 num_warps=1 num_stages=3\n"


def kernel(*lines, parameters="x"):
    return f"@triton.jit\ndef kernel({parameters}):\n" + "".join(f" {line}\n" for line in lines)


class LimitTest(CommandTest):
    def capped(self, *words, memory=MEMORY):
        """The exit status, or minus the signal; what the command said; and its CPU seconds."""

        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (round(30 * SECONDS),) * 2)

        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder / "cache"), "CUDA_VISIBLE_DEVICES": ""}
        with tempfile.TemporaryFile("w+", errors="replace") as said:
            options = dict(cwd=self.folder, env=environment, stdout=subprocess.DEVNULL, stderr=said, preexec_fn=cap)
            process = subprocess.Popen([TILEC, *map(str, words)], **options)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            said.seek(0)
            return process.returncode, said.read(2000), usage.ru_utime + usage.ru_stime

    def accepts(self, words):
        status, said, seconds = self.capped(*words)
        self.assertEqual(status, 0, said)
        return seconds

    def stops(self, words, saying, status=1):
        found, said, seconds = self.capped(*words)
        self.assertEqual(found, status, said)
        self.assertIn(saying, said)
        self.assertLess(seconds, SECONDS)

    def limit(self, command, within, past, saying, status=1):
        self.accepts(command(within))
        self.stops(command(past), saying, status)

    def compile(self, source, *words, emit="ir"):
        return ["compile", self.kernel(source), "-k", "kernel", "--emit", emit, "--no-cache", "x=*i32:16", *words]

    def body(self, *lines, emit="ir"):
        return self.compile(kernel(*lines), emit=emit)


class Nesting(LimitTest):
    def test_brackets(self):
        def command(depth):
            return self.body("v = tl.load(x)", "v = " + "(v + " * depth + "1" + ")" * depth)

        self.limit(command, 200, 201, "limit of 200")
        self.stops(command(10**6), "limit of 200")

    def test_operators(self):
        self.limit(lambda depth: self.body("-" * depth + "1"), 200, 10**7, "limit of 200")
        for operator in ("not ", "lambda: ", "2 ** ", "1 if x else "):
            self.stops(self.body(operator * 10**6 + "1"), "limit of 200")

    def test_formatted_strings(self):
        self.limit(lambda depth: self.body('f"{' * depth + "1" + '}"' * depth), 100, 10**6, "limit of 200")

    def test_blocks(self):
        def command(depth):
            loops = [" " * level + f"for i{level} in range(tl.load(x)):" for level in range(depth - 1)]
            return self.body("v = 0", *loops, " " * (depth - 1) + "v += 1", "tl.store(x, v)")

        self.limit(command, 200, 201, "limit of 200")

    def test_early_returns(self):
        def command(depth):
            return self.body(*(f"if tl.load(x + {i}): return" for i in range(depth)), "tl.store(x, 1)")

        self.limit(command, 200, 201, "branches are nested deeper than the limit of 200")

    def test_calls(self):
        def command(depth):
            chain = "".join(f"@triton.jit\ndef f{i}(v):\n return 1 + f{i + 1}(v)\n" for i in range(1, depth))
            return self.compile(f"{chain}@triton.jit\ndef f{depth}(v):\n return v\n" + kernel("f1(tl.load(x))"))

        self.limit(command, 200, 201, "limit of 200")

    def test_imports(self):
        def command(depth):
            for i in range(1, depth + 1):
                self.write(f"m{i}.py", f"from m{i + 1} import N\n" if i < depth else "N = 1\n")
            return self.compile("from m1 import N\n" + kernel("tl.store(x, N)"))

        self.limit(command, 200, 201, "limit of 200")

    def test_all_kinds_together(self):
        def command(depth):
            recursion = f"@triton.jit\ndef f(n: tl.constexpr):\n return {'- ' * 100}f(n - 1) if n else 1\n"
            return self.compile(recursion + kernel(f"tl.store(x, f({depth}))"))

        self.limit(command, 30, 50, "limit of 4000")

    def test_command_values(self):
        def command(depth):
            return ["compile", ADD, "--emit", "ir", f"n={'(' * depth}1{')' * depth}"]

        self.limit(command, 199, 60000, "more than 200 deep", status=2)

    def test_long_is_not_deep(self):
        self.accepts(self.body("v = tl.load(x)", "tl.store(x, " + " + ".join(["v"] * 5000) + ")"))
        self.accepts(self.body("if False: pass", *["elif False: pass"] * 5000))
        self.accepts(self.body("v0 = 1", *[f"v{i + 1} = v{i}" for i in range(20000)]))


class Sizes(LimitTest):
    def test_source_files(self):
        self.limit(lambda size: self.body("pass", "#" * size), 2**24 - 200, 2**24, "16 MiB")
        self.write("large.py", "N = 1" + " " * 2**24)
        self.stops(self.compile("from large import N\n" + kernel("tl.store(x, N)")), "16 MiB")
        self.stops(["compile", "/dev/zero"], "16 MiB")

    def test_parameters(self):
        def command(count):
            return self.compile(kernel("pass", parameters="x" + "".join(f", p{i}=2" for i in range(count - 1))))

        self.limit(command, 1024, 1025, "limit of 1024")
        self.stops(command(10**6), "limit of 1024")

    def test_the_most_parameters_take_a_later_ptx(self):
        source = kernel("pass", parameters="x" + "".join(f", p{i}: tl.int64 = 2" for i in range(1023)))
        self.accepts([*self.compile(source, emit="ptx"), "-o", "kernel.ptx"])
        self.assertIn(".version 8.1", (self.folder / "kernel.ptx").read_text())  # the first to allow more than 4 KiB

    def test_parameters_in_tuples(self):
        def command(count):
            return self.compile(kernel("pass", parameters="x, t"), f"t=(({'2,' * 512}),({'2,' * (count - 513)}))")

        self.limit(command, 1024, 1025, "limit of 1024")

    def test_elements_in_a_tile(self):
        self.limit(lambda bits: self.body(f"tl.arange(0, 1 << {bits})"), 20, 21, "limit of 1048576")
        self.stops(["layout", "blocked<per_thread=[1], lanes=[32], warps=[4], order=[0]>", 2**21], "2^20")

    def test_axes(self):
        self.limit(lambda rank: self.body(f"tl.zeros((1,) * {rank}, tl.int8)"), 31, 32, "limit of 31 axes")

    def test_elements_in_a_thread(self):
        def command(bits):
            source = kernel(f"tl.store(x + tl.arange(0, 1 << {bits}), 1)")
            return self.compile(source, "--num-warps", 1, emit="llvm")

        self.limit(command, 18, 19, "limit of 8192")

    def test_shared_memory(self):
        def command(architecture):
            lines = ["i = tl.arange(0, 1 << 15)", "tl.store(x + i, tl.gather(tl.load(x + i), tl.load(x + i + 4), 0))"]
            return self.compile(kernel(*lines), "--arch", architecture, "--num-warps", 32, emit="llvm")

        self.limit(command, "sm_80", "sm_86", "shared memory, but sm_86 has 101376")

    def test_grids(self):
        def command(grid):
            return ["run", self.kernel(kernel("pass")), "x=0", "--device", "sim", "--grid", grid]

        self.limit(command, "2147483647,0", "2147483648,0", "0 to 2147483647 for x")
        self.limit(command, "0,65535,65535", "1,1,65536", "0 to 65535 for y and z")

    def test_resident_grids(self):
        def command(grid):
            return ["run", self.kernel(kernel("tilec.grid_sync()")), "x=0", "--device", "sim", "--grid", grid]

        self.limit(command, "RESIDENT", 10**9, "the largest that can be resident has 16")

    def test_sweeps(self):
        self.stops(["bench", ADD, "--device", "sim", "--sweep", "n=1:1000000000:1"], "at most 10000 points", status=2)


class Evaluation(LimitTest):
    def endless(self, *lines):
        function = "def f():\n" + "".join(f" {line}\n" for line in lines)
        return self.compile(function + kernel("tl.store(x, f())"))

    def test_integers(self):
        self.limit(lambda bits: self.body(f"tl.static_assert(1 << {bits})"), 126, 127, "limit of 128 bits")
        self.stops(self.body("tl.static_print(9 ** 9 ** 9)"), "limit of 128 bits")
        self.stops(self.body(f"tl.static_print({'9' * 10**7})"), "limit of 128 bits")

    def test_steps(self):
        self.stops(self.body("for i in tl.static_range(10**12): pass"), "limit of 5000000 steps")
        self.stops(self.endless("items = list(range(10**5))", "while True: -1 in items"), "limit of 5000000 steps")
        self.stops(self.endless("text = 'a' * 10**7", "while True: 'b' in text"), "limit of 5000000 steps")

    def test_bytes(self):
        self.stops(self.body('tl.static_print("ab" * 10**12)'), "limit of 128 MiB")
        self.stops(self.endless("text = 'a'", "while True: text += text"), "limit of 128 MiB")
        self.stops(self.body("t = (x,)", "for _ in tl.static_range(99): t = (t, t)"), "past the limit")

    def test_inlined_calls(self):
        lines = ["if DEPTH:", " kernel(x, DEPTH - 1)", " kernel(x, DEPTH - 1)"]
        source = kernel(*lines, parameters="x, DEPTH: tl.constexpr")
        self.limit(lambda depth: self.compile(source, f"DEPTH={depth}"), 14, 60, "limit of 50000 inlined calls")

    def test_operations(self):
        self.stops(self.body("for i in tl.static_range(10**6): tl.store(x + i, i)"), "limit of 250000 operations")

    def test_instructions(self):
        lines = ["i = tl.arange(0, 1 << 20)", "v = tl.load(x + i).to(tl.float32)", "tl.store(x + i, tl.sin(tl.cos(v)))"]
        self.stops(self.body(*lines, emit="ptx"), "limit of 500000 instructions")


class PrintedIr(LimitTest):
    def ir(self, body, parameters="%c: i1", layouts=""):
        header = IR_HEADER.format("layouts" if layouts else "tiles")
        return ["compile", self.write("kernel.ir", f'{header}{layouts}\nkernel "k" ({parameters}) {{\n{body}\n}}\n')]

    def test_blocks(self):
        def command(depth):
            return self.ir("if %c then {\n" * depth + "yield\n} else {\nyield\n}\n" * depth)

        self.limit(command, 200, 10**5, "at most 200 deep")

    def test_parameters(self):
        def command(count):
            return self.ir("", ", ".join(f"%p{i}: i64" for i in range(count)))

        self.limit(command, 1024, 1025, "at most 1024 parameters")

    def test_elements_in_a_tile(self):
        self.limit(lambda bits: self.ir(f"%i = arange : i32[{1 << bits}]"), 20, 21, "at most 2^20 elements")

    def test_registers_in_one_instruction(self):
        layouts = "#a = blocked<per_thread=[4], lanes=[32], warps=[1], order=[0]>"
        tile = "i32[262144] #a"
        body = f"%i = arange : {tile}\n%a, %b, %d = dot_wait %i, %i, %i : {tile}, {tile}, {tile}"
        self.stops(self.ir(body, layouts=layouts), "limit of 12500")


class Simulator(LimitTest):
    def run_assembly(self, code):
        source = kernel(f"tl.inline_asm_elementwise({code!r}, '=r', [], tl.int32, False, 1)")
        return ["run", self.kernel(source), "x=zeros(i8,16384)", "--device", "sim", "--grid", 1, "--num-warps", 1]

    def test_declarations(self):
        for declaration, within, past, saying in [
            (".local .b8 own[{}];", 512 << 10, 1 << 30, "limit of 524288 bytes"),
            (".shared .b8 ours[{}];", 48 << 10, 1 << 30, "shared variables pass the limit"),
            (".global .b8 all[{}];", 64 << 20, 1 << 30, "limit of 67108864 bytes"),
            (".reg .b32 many<{}>;", 1 << 16, 1 << 30, "limit of 4194304 registers"),
        ]:
            with self.subTest(declaration):
                self.accepts(self.run_assembly(declaration.format(within)))
                self.stops(self.run_assembly(declaration.format(past)), saying)

    def test_blocks(self):
        self.limit(lambda depth: self.run_assembly("{" * depth + "}" * depth), 190, 10**6, "more than 200 deep")

    def test_accesses_not_waited_for(self):
        start = ".shared .align 16 .b8 s[16384]; .reg .b64 %a; ld.param.u64 %a, [kernel_param_0];"
        code = f"{{ {start} again: cp.async.bulk.global.shared::cta.bulk_group [%a], [s], 16384; bra again; }}"
        self.stops(self.run_assembly(code), "limit of 4194304 asynchronous accesses")

    def test_steps(self):
        source = self.kernel(kernel("while tl.load(x) >= 0: tl.store(x, tl.load(x) + 1)"))
        for device in ("sim", "ref"):
            words = ["run", source, "x=zeros(i32,1)", "--grid", 1, "--device", device, "--step-limit", 10**6]
            self.stops(words, "step limit of 1000000")


class Growth(LimitTest):
    def test_time_follows_the_number_of_accesses(self):
        def seconds(count):
            return self.accepts(self.body(f"for i in tl.static_range({count}): tl.store(x + i, i)", emit="ptx"))

        self.assertLess(seconds(10000), 25 * seconds(1000))

    def test_top_level_code_is_not_kept_as_trees(self):
        status, said, _ = self.capped(*self.compile("v = [1, 2, 3]\n" * 300000 + kernel("v[0]")), memory=200 << 20)
        self.assertEqual(status, 0, said)

    def test_a_long_kernel_computes_the_same(self):
        lines = ["i = tl.arange(0, 32)", "v, mask = tl.load(x + i), i < tl.load(x + 32)"]
        lines += ["for j in tl.static_range(2, 1400):", " if tl.load(x + 33) > j: tl.store(x + 32 * j + i, v, mask)"]
        words = ["x=randint(i32,20,2000,44800)", "--grid", 1, "--device", "sim", "--check", "--num-warps", 1]
        self.accepts(["run", self.kernel(kernel(*lines)), *words])

    def test_a_lack_of_memory_is_an_error_in_llvm_too(self):
        lines = ["i = tl.arange(0, 1 << 15)", "tl.store(x + i, tl.sin(tl.load(x + i).to(tl.float32)))"]
        words, outcomes = self.body(*lines, emit="ptx"), []
        while outcomes[-1:] != [0]:
            status, said, _ = self.capped(*words, memory=(32 + 4 * len(outcomes)) << 20)
            has_started = outcomes.count(3) or "out of memory" in said and status > 0
            self.assertTrue(status in (0, 3) or not has_started, f"{status}: {said}")
            self.assertLess(len(outcomes), 250)
            outcomes.append(status)
        self.assertIn(3, outcomes)
