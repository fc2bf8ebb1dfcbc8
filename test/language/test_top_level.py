"""The Python around kernels: constants, imports, -D and decorators."""

import textwrap

from command import CommandTest

SHOW = "\n@triton.jit\ndef kernel():\n    tl.static_print('shown:', VALUE)\n"

EXPRESSIONS = [
    "-7 // 2, -7 % 2, 7 % -2, -7.5 // 2, -7.5 % 2, 2**-1, 2**100 >> 98, ~5, True & False, 1 < 2 <= 2 != 3",
    "0.1 + 0.2, 1e16, 1e-5, 100.0, float('-inf'), int(' -012 '), int(-2.9), round(2.5), round(0.125, 2), abs(-3)",
    "[1, 2, 3, 4][::-2], (1, 2, 3)[-2:], 'héllo'[1:3], [0] * 2 + [1], list(range(10, 0, -4)), (1,), ()",
    "{k: v for k, v in zip('abc', range(9)) if v != 1}, {**{'a': 1}, 'b': 2} | {'a': 3}, dict(x=1).get('y', 5)",
    "sorted([(2, 'a'), (1, 'b'), (2, 'A')]), sorted([1, -3, 2], key=abs, reverse=True), max([1, -3], key=abs)",
    "sum(i * j for i in range(4) for j in range(i)), any([]), all([1, 0]), list(enumerate('ab', 1)), divmod(7, -2)",
    "f'{3:04d}|{3.14159:.2f}|{255:#x}|{\"a\"!r:>5}|{-4:+}|{{}}', '{} {b:>3} {{{}}}'.format(1, 2, b='x')",
    "'%d%% %s %.1f' % (5, 'a', 0.25), ' a b '.split(), 'a,b'.replace(',', '; '), '-'.join('ab'), ' X '.strip().lower()",
    "'\\x41\\u00e9\\101\\n' r'\\n', 2 in (1, 2), 'b' not in 'abc', None is None, (12).bit_length(), 0 or 'x', 1 and []",
    "list(itertools.product([1, 2], 'ab')), functools.reduce(operator.mul, [2, 3, 4]), math.ceil(math.log2(100))",
    "(lambda a, *b, c=3, **d: (a, b, c, d))(1, 2, e=5), [f(1) for f in [lambda v, k=k: v + k for k in (1, 2)]]",
    "5 | 2, 5 ^ 1, 7 // -1, 7 % -1, 1.5 < 2, (1, 2) < (1, 2, 0), bool(0.0), abs(-2.5), {1: 2} == {1: 2}, (n := 3) + n",
    "f'{1234.5:e}|{1234.5:.1E}|{0.00001234:g}|{255:X}|{7:*>4}|{1234.5:.3}', 'abcd'[slice(2)], dict(**{'a': 1}, b=2)",
]
MODULES = "import functools, itertools, math, operator, os\n"


class TopLevel(CommandTest):
    def compile(self, source, *words, name="kernel.py", status=0):
        path = self.kernel(textwrap.dedent(source), name)
        return self.tilec("compile", path, "-k", "kernel", "--emit", "ir", "--no-cache", *words, status=status).stderr

    def shown(self, source, *words, name="kernel.py"):
        return self.compile(textwrap.dedent(source) + SHOW, *words, name=name).partition("shown: ")[2].split("\n")[0]

    def test_constants_are_what_python_makes_them(self):
        for expression in EXPRESSIONS:
            with self.subTest(expression):
                source, names = f"{MODULES}VALUE = {expression}\n", {}
                exec(source, names)
                self.assertEqual(self.shown(source), str(names["VALUE"]))

    def test_statements_run_in_order(self):
        source = """
            def scaled(v):
                return v * FACTOR
            FACTOR = 2
            SIZES = []
            for size in (1, 2, 3):
                if size != 2:
                    SIZES.append(scaled(size))
            FIRST = len(SIZES)
            FACTOR += 8
            SIZES.append(scaled(1))
            VALUE = FIRST, SIZES
        """
        self.assertEqual(self.shown(source), "(2, [2, 6, 10])")

    def test_functions_and_classes_do_what_python_does(self):
        source = """
            import dataclasses
            def parse(text):
                steps = [0, 0]
                try:
                    if not text:
                        raise ValueError("empty")
                    steps[0] = 1
                except ValueError:
                    steps[0] = 2
                else:
                    steps[1] = 3
                finally:
                    steps.append(4)
                return steps
            def odd_squares(count):
                assert count > 0
                found = {}
                for i in range(count):
                    if i % 2 == 0:
                        continue
                    found[i] = i * i
                return found
            @dataclasses.dataclass
            class Block:
                side: int
                LIMIT = 9
                @property
                def area(self):
                    return self.side**2
                @staticmethod
                def twice(v):
                    return 2 * v
                @classmethod
                def largest(cls):
                    return cls(cls.LIMIT)
                def plus(self, v):
                    return self.side + v
            BLOCK = Block.largest()
            VALUE = parse(""), parse("x"), odd_squares(4), BLOCK.area, BLOCK.twice(3), BLOCK.plus(1), parse.__name__
        """
        names = {"__name__": __name__}
        exec(textwrap.dedent(source), names)
        self.assertEqual(self.shown(source), str(names["VALUE"]))

    def test_decorators_may_be_called_as_functions(self):
        source = """
            def plain(A: tl.constexpr, B: tl.constexpr):
                tl.static_print("shown:", A, B)
            guessed = triton.heuristics({"B": lambda args: args["A"] + 1})(triton.jit(plain))
            kernel = triton.autotune([triton.Config({"A": 6})], key=[])(guessed)
        """
        self.assertIn("shown: 6 7", self.compile(source))
        self.assertIn("shown: 1 2", self.tilec("compile", "kernel.py", "A=1", "--no-cache").stderr)

    def test_what_a_function_leaves_alone_stays_known(self):
        source = """
            A, B, N = [1], [2], 3
            def add():
                B = [N]
                B.append(4)
                A.append(B)
                return len(A)
            BEFORE = len(A)
            DURING = add()
            if __name__ == "__main__":
                B.clear()
            VALUE = DURING, BEFORE, B, N
        """
        self.assertEqual(self.shown(source), "(2, 1, [2], 3)")

    def test_changes_and_wrappers_act_as_in_python(self):
        sources = [
            "VALUE = {3} <= {1, 2, 3}, {1, 2} == {2, 1}, {1} < {1}, {2} >= {1}, {1, 2} > {2}, {1} != {1}",
            "from enum import IntFlag, auto\nclass F(IntFlag):\n    a = 1; b = 2; c = auto()\nVALUE = F.c.value",
            "import enum\nclass E(enum.Enum):\n    a = 5; b = 6; c = 5\nVALUE = E.a == E.c, E.b == E.c, E.c.name",
            "def f():\n    a = [1]\n    b = a\n    b += [2]\n    return a\nVALUE = f()",
            "A = {'a': [1]}\nB = len(A['a'])\nA['a'].append(2)\nVALUE = A, B",
            "def f(items, n):\n    n += 1\n    return n\nA = [1]\nVALUE = f(A, 2), A",
            "def plus(k):\n    return lambda g: lambda v: g(v) + k\n@plus(4)\ndef f(v): return v\nVALUE = f(1)",
        ]
        for source in sources:
            with self.subTest(source):
                names = {}
                exec(source, names)
                self.assertEqual(self.shown(source), str(names["VALUE"]))

    def test_assertions_need_debugging(self):
        source = "@triton.jit{}\ndef kernel(n):\n    tl.device_assert(n > 5, 'too small')\n"
        run = ("run", "kernel.py", "n=3", "--grid", "1")
        self.kernel(source.format(""))
        self.tilec(*run)
        self.refuses(*run, "-D", "TRITON_DEBUG=1", status=1, saying="too small")
        self.kernel(source.format("(debug=True)"))
        self.refuses(*run, status=1, saying="too small")

    def test_printed_ir_keeps_its_target(self):
        self.kernel("@triton.jit\ndef kernel():\n    pass\n")
        for stage in ("ir", "layouts"):
            self.tilec("compile", "kernel.py", "--arch", "sm_86", "--emit", stage, "-o", "kernel.ir")
            self.assertIn(".target sm_86", self.tilec("compile", "kernel.ir").stdout)

    def test_classes_of_constants(self):
        source = """
            import enum, typing
            class Mode(enum.Enum):
                FAST = enum.auto()
                SLOW = enum.auto()
            class Block(typing.NamedTuple):
                rows: int
                columns: int = 8
            VALUE = Mode.SLOW.value, Mode.FAST == Mode.SLOW, Block(4).columns, Block(columns=1, rows=2)[0]
        """
        self.assertEqual(self.shown(source), "(2, False, 8, 2)")
        self.assertEqual(self.shown("import enum\nclass S(enum.StrEnum):\n    Ab = enum.auto()\nVALUE = S.Ab"), "ab")

    def test_facts_that_need_no_host(self):
        source = """
            import os
            from packaging import version
            VALUE = (os.environ.get("UNSET"), os.getenv("UNSET", "0"), "UNSET" in os.environ, hasattr(tl, "gather"),
                     hasattr(triton, "nothing"), version.parse(triton.__version__) >= version.parse("3.10"))
        """
        self.assertEqual(self.shown(source), "(None, '0', False, True, False, False)")

    def test_unneeded_host_code_is_no_error(self):
        source = """
            import torch, missing
            def spin():
                while True: pass
            BROKEN, FOREVER = 1 / 0, spin()
            @missing.decorator
            def host(a=spin()): pass
            VALUE = torch.xpu.count() > 0 and False
        """
        self.assertEqual(self.shown(source), "False")

    def test_defines_replace_bindings_and_functions(self):
        self.write(
            "facts.py", "import torch\ndef major(device=0):\n    return torch.cuda.major()\nWIDE = major() >= 9\n"
        )
        source = "from facts import WIDE\nVALUE = 128 if WIDE else 64\n"
        self.assertIn("-D facts.major=VALUE", self.compile(source + SHOW + "    tl.arange(0, VALUE)\n", status=1))
        self.assertEqual(self.shown(source, "-D", "facts.major=9"), "128")
        self.assertEqual(self.shown(source, "-D", "major=8"), "64")
        self.assertEqual(self.shown(source, "-D", "torch.cuda.major=9"), "128")
        self.assertEqual(self.shown(source, "-D", "WIDE=False"), "64")
        self.assertEqual(self.shown(source, "-D", "VALUE=(1, 'a')"), "(1, 'a')")

    def test_imports_of_every_form(self):
        self.write("pack/__init__.py", "from .low import *\nfrom . import cycle\n")
        self.write("pack/low.py", "__all__ = ['A']\nA = 1\nHIDDEN = 2\n")
        self.write("pack/cycle.py", "B = 3\nfrom pack import A\nC = A + B\n")
        self.write("pack/inner/__init__.py", "")
        self.write("elsewhere/space/far.py", "D = 5\n")
        source = """
            HIDDEN = 0
            from .. import *
            from ..cycle import C as renamed
            import pack.low, space.far
            VALUE = A, HIDDEN, renamed, pack.low.HIDDEN, space.far.D
        """
        self.assertEqual(self.shown(source, "-I", "elsewhere", name="pack/inner/kernel.py"), "(1, 0, 4, 2, 5)")

    def test_configurations_agree_and_survive_pruning(self):
        source = """
            import host
            def prune(configs, named_args, **kwargs):
                return [config for config in configs if config.kwargs["A"] <= named_args["n"]]
            @host.tune(configs=[triton.Config({"A": a, "B": a + b}) for a in (64, 32, 16) for b in (1, 2)],
                       prune_configs_by={"early_config_prune": prune})
            @triton.heuristics({"C": lambda args: args["A"] * 2})
            @triton.jit
            def kernel(n, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
                tl.static_print("shown:", A, B, C)
        """
        self.assertIn("shown: 64 65 128", self.compile(source, "n=100"))
        self.assertIn("shown: 32 33 64", self.compile(source, "n=40"))
        self.assertIn("shown: 16 18 32", self.compile(source, "n=40", "B=18"))
        self.assertIn("shown: 1 2 2", self.compile(source, "n=40", "A=1", "B=2"))
        self.assertIn("no autotune configuration agrees", self.compile(source, "n=40", "B=7", status=1))

    def test_an_error_shows_the_calls_that_led_to_it(self):
        source = """
            @triton.jit
            def inner():
                tl.sum(1.0, 3)
            @triton.jit
            def kernel():
                inner()
        """
        self.assertRegex(self.compile(source, status=1), r"(?s)kernel.py:7:5: error.*kernel.py:10:5: note: in inner")
