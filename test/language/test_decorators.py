"""Decorators mean what they mean in Triton, or the error says what to give."""

from command import CommandTest

RUN = ("run", "kernel.py", "out=zeros(fp32,1)", "--grid", "1")
KERNEL = "@triton.jit\ndef kernel(out, n, A: tl.constexpr = 1):\n    tl.store(out, n + 100.0 * A)\n"
TWO = "[triton.Config({'A': 2}), triton.Config({'A': 3})]"


class Decorators(CommandTest):
    def under(self, decorators):
        self.kernel(f"import host\n{decorators}\n{KERNEL}")

    def result(self, *words):
        return float(self.tilec(*RUN, *words).stdout.rpartition("= ")[2])

    def test_a_heuristic_replaces_a_configurations_value(self):
        self.under(f"@triton.autotune({TWO}, [])\n@triton.heuristics({{'A': lambda args: args['A'] + args['n']}})")
        self.assertEqual(self.result("n=5"), 705)

    def test_a_heuristic_rewrites_a_given_value(self):
        self.under("@triton.heuristics({'n': lambda args: args['n'] * 1.5, 'A': lambda args: 4})")
        self.assertEqual(self.result("n=3.0"), 404.5)
        said = self.tilec(*RUN, "n=3.0", "A=2", "--num-warps", "4", "--num-stages", "1")
        self.assertIn("= 404.5", said.stdout)
        self.assertIn("the value given for `A` has no effect", said.stderr)

    def test_a_heuristic_that_needs_the_host(self):
        self.under("@triton.heuristics({'A': lambda args: host.best()})")
        self.refuses(*RUN, "n=0", status=1, saying="pass A=VALUE")
        self.assertEqual(self.result("n=0", "A=2"), 200)
        for rule in ("args['n'] * host.scale", "host.scale(args['n'])", "args['n'] if host.scale else 0"):
            with self.subTest(rule):
                self.under(f"@triton.heuristics({{'n': lambda args: {rule}}})")
                self.refuses(*RUN, "n=3", status=1, saying="-D host.scale=VALUE")

    def test_a_users_decorator_is_followed(self):
        self.under("def own(a):\n    return lambda k: triton.heuristics({'A': lambda args: a})(k)\n@own(6)")
        self.assertEqual(self.result("n=0"), 600)
        self.under("KERNELS = []\ndef register(k):\n    KERNELS.append(k)\n    return k\n@register")
        self.assertEqual(self.result("n=0"), 100)

    def test_a_decorator_that_cannot_be_followed(self):
        wrapper = "class Twice:\n    def __init__(self, k): self.k = k\n@Twice"
        for decorator, name in ((wrapper, "Twice"), ("@host.timed(3)", "host.timed")):
            self.under(decorator)
            self.refuses(*RUN, "n=0", "A=2", status=1, saying=f"-D {name}=None")
            self.assertEqual(self.result("n=0", "-D", f"{name}=None"), 100)

    def test_hooks(self):
        self.under("@triton.autotune([triton.Config({'A': 2}, pre_hook=lambda args: print(args['n']))], [])")
        self.assertEqual(self.result("n=0"), 200)
        hook = "pre_hook=lambda args, reset_only=False: args['out'].zero_()"
        for arguments in (f"[triton.Config({{'A': 2}}, {hook})], []", f"{TWO}, [], {hook}"):
            self.under(f"@triton.autotune({arguments})")
            self.refuses(*RUN, "n=0", status=1, saying="-D pre_hook=None")
            self.refuses(*RUN, "n=0", "A=2", "--num-warps", "4", "--num-stages", "3", status=1, saying="`pre_hook`")
            self.assertEqual(self.result("n=0", "-D", "pre_hook=None"), 200)
        self.kernel(f"import host\n{KERNEL}kernel.add_pre_run_hook(host.clear)")
        self.refuses(*RUN, "n=0", status=1, saying="-D pre_hook=None")

    def test_pruning(self):
        self.under(f"@triton.autotune({TWO}, [], {{'perf_model': lambda A, **others: -A, 'top_k': 1}})")
        self.assertEqual(self.result("n=0"), 300)
        rule = "lambda configs, args: [c for c in configs if c.kwargs['A'] > host.least]"
        self.under(f"@triton.autotune({TWO}, [], {{'early_config_prune': {rule}}})")
        self.refuses(*RUN, "n=0", status=1, saying="give -D host.least=VALUE; or pass A=VALUE")
        self.assertEqual(self.result("n=0", "-D", "host.least=2"), 300)
        self.assertEqual(self.result("n=0", "A=3"), 300)

    def test_configurations_that_the_host_chooses(self):
        self.under("@triton.autotune(host.configs(), [])")
        self.refuses(*RUN, "n=0", status=1, saying="pass A=VALUE")
        self.assertIn("no effect on num_warps", self.tilec(*RUN, "n=0", "A=2").stderr)

    def test_an_option_that_changes_rounding_is_refused(self):
        self.under("@triton.autotune([triton.Config({}, ir_override='k.ttir')], [])")
        self.refuses(*RUN, "n=0", status=1, saying="`ir_override`")
