"""The parts of bench/ that need neither PyTorch nor a GPU."""

import ctypes
import os
import subprocess
import time
import unittest

import tilec_ctypes as binding
from command import ROOT
from isolation import Failure, announce, run_isolated


class Binding(unittest.TestCase):
    def test_it_agrees_with_the_header(self):
        structures = dict(arg=binding.Arg, context_options=binding.ContextOptions, request=binding.Request)
        structures |= dict(module_options=binding.ModuleOptions, grid=binding.Grid, metrics=binding.Metrics)
        structures |= dict(variant_info=binding.VariantInfo)
        facts = [f"sizeof(tilec_arg) == {ctypes.sizeof(binding.Arg)}", f"TILEC_DOES_NOT_FIT == {binding.DOES_NOT_FIT}"]
        for name, structure in structures.items():
            for member, _ in structure._fields_:
                offset = getattr(structure, member).offset
                facts.append(f"offsetof(tilec_{name}, {member.replace('payload', 'as')}) == {offset}")
        facts += [f"TILEC_{name.upper().replace('-', '_')} == {flag}" for name, flag in binding.FLAGS.items()]
        facts += [f"TILEC_ARG_{kind} == {getattr(binding, kind)}" for kind in ("NONE", "UINT", "BUFFER", "TUPLE")]
        facts += [f"TILEC_{name.upper()} == {binding.TYPES[name]}" for name in ("fp8e4nv", "bf16", "fp64")]
        source = "#include <tilec.h>\n" + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
        command = [os.environ.get("CC", "cc"), "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)


class Isolation(unittest.TestCase):
    def test_a_crash_an_error_or_a_hang_costs_only_its_item(self):
        def hang():
            announce("sleeping")
            time.sleep(60)

        work = dict(first=lambda: 1, crash=lambda: os._exit(7), error=lambda: 1 // 0, hang=hang, last=lambda: 2)
        results = dict(run_isolated(list(work), lambda: lambda name: work[name](), seconds=2))
        self.assertEqual((results["first"], results["last"]), (1, 2))
        self.assertIn("status 7", results["crash"].cause)
        self.assertIn("ZeroDivisionError", results["error"].cause)
        self.assertEqual(results["hang"], Failure("it ran out of time", "sleeping"))
