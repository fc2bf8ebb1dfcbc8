"""Kernels that are defined inside functions."""

from command import CommandTest

RUN = ("--grid=1", "--device=ref", "out=zeros(i32,1)")
FACTORIES = """
import functools, torch
BASE = 100

@functools.cache
def make(width, unused=None):
    if not torch.cuda.is_available() or unused.broken:
        return None
    import triton.language as language
    TWICE, KNOWN = 2 * width, 5

    @triton.jit
    def helper():
        return KNOWN

    @triton.heuristics({"N": lambda args: KNOWN + 1})
    @triton.jit
    def scaled(out, N: tl.constexpr):
        language.store(out, BASE + TWICE + helper() + N + later())

    def own_jit(function):
        return triton.jit(function)

    @own_jit
    def later():
        return 1000

    return scaled

class Layer:
    def forward(self, x):
        def inner(step):
            for _ in x:
                @triton.jit
                def helper(out):
                    tl.store(out, BASE + step)

def meddle():
    global BASE
    BASE = SIZE = 1

    @triton.jit
    def meddler(out):
        tl.store(out, BASE + SIZE)

    meddler[(1,)](torch.empty(1))
    SIZE = 2

def broken():
    @triton.jit
    def (x):
"""


class NestedKernels(CommandTest):
    def test_they_are_listed_after_the_others(self):
        path = self.kernel(FACTORIES.replace("def broken():", "@triton.jit\ndef later(): pass\ndef broken():"))
        names = [line.partition("(")[0].strip() for line in self.tilec("list", path).stdout.splitlines()]
        self.assertEqual(names, ["later", "make.helper", "scaled", "make.later", "inner.helper", "meddler"])

    def test_what_they_close_over_is_followed_or_asked_for(self):
        path = self.kernel(FACTORIES)
        self.refuses("run", path, *RUN, "-k", "scaled", status=1, saying="give -D width=VALUE (or -D TWICE=VALUE)")
        for define, wanted in (("width=4", 1119), ("TWICE=0", 1111)):
            done = self.tilec("run", path, *RUN, "-k", "scaled", "-D", define)
            self.assertIn(f"= {wanted}", done.stdout)
            self.assertNotIn("no effect", done.stderr)
        self.assertIn("= 107", self.tilec("run", path, *RUN, "-k", "inner.helper", "-D", "step=7").stdout)

    def test_a_name_that_changes_after_the_definition_is_not_guessed(self):
        path = self.kernel(FACTORIES)
        self.refuses("run", path, *RUN, "-k", "meddler", status=1, saying="give -D SIZE=VALUE")
        self.assertIn("= 3", self.tilec("run", path, *RUN, "-k", "meddler", "-D", "SIZE=2").stdout)

    def test_attributes_of_parameters_are_given_by_their_paths(self):
        path = self.kernel("""
class Layer:
    def make(self, x):
        ROWS = x.shape[0]
        @triton.jit
        def method(out):
            tl.store(out, self.config.width + ROWS)
""")
        self.refuses("run", path, *RUN, "-D", "ROWS=1", status=1, saying="give -D self.config.width=VALUE")
        self.refuses("run", path, *RUN, "-Dself.config.width=30", status=1, saying="x.shape=VALUE (or -D ROWS=VALUE)")
        done = self.tilec("run", path, *RUN, "-Dself.config.width=30", "-Dx.shape=(4,8)")
        self.assertIn("= 34", done.stdout)
        self.assertNotIn("no effect", done.stderr)

    def test_the_only_kernel_needs_no_name(self):
        path = self.kernel("def make():\n    @triton.jit\n    def four(out):\n        tl.store(out, 4)\n")
        self.assertIn("= 4", self.tilec("run", path, *RUN).stdout)
