"""The inputs that each fuzzer starts from, and its dictionary, made from the project's own kernels and sources."""

import ast
import importlib
import io
import re
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "test" / folder) for folder in ("conformance", "conformance/cases", "differential")]
ARCHITECTURES = ["sm_90a", "sm_80", "sm_89"]
GENERATED_KERNELS = 60
VALUES = [
    "randn(fp16,M,K)",
    "(1,-2.5e3,'a\\x41',None,[0b1_0])",
    "*fp32:16",
    "cdiv(N,3)**2<<1",
    "size(randint(i8,0,9,N,2),-1)%7",
    "nbytes(full(bf16,0.5,max(N,2)))",
    '[{"file": "a\\ud83d\\ude00\\n", "sm": 80, "args": {"x": "(*fp32:16, 1)", "y": [true, null, -1e3]}}]',
]
# The sources whose strings are the words that each fuzzer's input may hold.
VOCABULARIES = {
    "source": ["compiler/syntax/*.c", "compiler/frontend/*", "compiler/prelude/*", "codegen/inline_asm.c"],
    "ir": ["compiler/ir/ops.def", "compiler/ir/parse.c", "layouts/encoding_text.c", "codegen/inline_asm.c"],
    "ptx": ["runtime/sim/*.c"],
    "npy": ["support/values/npy.c"],
    "value": [
        "support/values/values.c",
        "support/values/functions.c",
        "support/values/elements.c",
        "support/suites/reading.c",
    ],
}


def dictionary(name):
    text = "".join(path.read_text() for pattern in VOCABULARIES.get(name, []) for path in sorted(ROOT.glob(pattern)))
    strings = re.findall(r'"([^"\\\n]{1,40})"', text) + re.findall(r"^def (\w+)", text, re.MULTILINE)
    words = {word for string in strings for word in re.split("[ |]", string) if word and word.isascii()}
    return "".join(f'"{word}"\n' for word in sorted(words))


def names_in(node):
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def with_only(source, kernel):
    """The file's imports, the kernel, and the top-level statements that it needs."""
    kept, needed = [], {kernel}
    for node in reversed(ast.parse(source).body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            bound = {(alias.asname or alias.name).split(".")[0] for alias in node.names}
        else:
            bound = {node.name} if hasattr(node, "name") else names_in(getattr(node, "targets", [node])[0])
        if bound & needed:
            kept.append(node)
            needed |= names_in(node)
    return "\n".join(map(ast.unparse, reversed(kept))) + "\n"


def conformance_kernels():
    """Each kernel of the conformance cases, with the arguments of its first case."""
    from harness import CASES, DType, Same

    runner = runpy.run_path(str(ROOT / "test/conformance/run.py"))
    runner["stand_in_for_triton"]()
    runner["stand_in_for_tilec"]()
    for path in sorted(ROOT.glob("test/conformance/cases/*.py")):
        importlib.import_module(path.stem)

    def spell(value, args):
        if isinstance(value, Same):
            return spell(args[value.name], args)
        if isinstance(value, np.ndarray):
            kind = {"f": "fp", "b": "i"}.get(value.dtype.kind, value.dtype.kind)
            bits = 1 if value.dtype == bool else 8 * value.itemsize
            return f"*{runner['NOT_IN_NPY'].get(value.dtype, kind + str(bits))}:16"
        plain = value.item() if isinstance(value, np.generic) else value
        return value.name if isinstance(value, DType) else repr(plain).replace(" ", "")

    for build in {name.split("[")[0]: build for name, build in reversed(CASES)}.values():
        launch = build()
        name, path = launch.kernel.__name__, Path(launch.kernel.__code__.co_filename)
        words = " ".join(f"{key}={spell(value, launch.args)}" for key, value in launch.args.items())
        options = f"--num-warps {launch.num_warps} --num-stages {launch.num_stages}"
        yield f"-k {name} {words} {options}", with_only(path.read_text(), name)


def other_kernels():
    """Examples, generated kernels, and the files of tests, once for each command in their comments."""
    from generator import generate

    for seed in range(GENERATED_KERNELS):
        architecture = ARCHITECTURES[seed % len(ARCHITECTURES)]
        yield f"-k kernel --arch {architecture}", with_only(generate(seed, architecture), "kernel")
    for path in sorted([*ROOT.glob("examples/**/*.tile"), *ROOT.glob("test/*/**/*.tile")]):
        source = path.read_text()
        commands = re.findall(r"^# (?:COMPILE|REFUSE) \S+(.*)", source, re.MULTILINE)
        for words in commands or [f"-k {name}" for name in re.findall(r"jit.*\ndef (\w+)", source)]:
            kernel = re.search(r"-k (\w+)", words)
            is_whole = not kernel or "syntax" in path.parts
            yield re.sub(r"--emit \w+", "", words), source if is_whole else with_only(source, kernel[1])


def kernel_seeds(tilec):
    seeds = {"source": [], "ir": [], "ptx": []}
    seeds["ir"] += [path.read_bytes() for suffix in ("ir", "layouts") for path in ROOT.glob(f"test/*/*.{suffix}")]
    for index, (words, source) in enumerate([*conformance_kernels(), *other_kernels()]):
        words += "" if "--arch" in words else f" --arch {ARCHITECTURES[0 if 'dot' in source else index % 3]}"
        extra = {0: "--line-info", 1: "--explain"}.get(index % 8, "")
        seeds["source"].append(f"# {words} {extra}\n{source}".encode())
        with tempfile.NamedTemporaryFile("w", suffix=".tile") as file:
            file.write(source)
            file.flush()
            for stage, name in (("ir", "ir"), ("layouts", "ir"), ("ptx", "ptx")):
                command = [tilec, "compile", file.name, *words.split(), "--emit", stage, "--no-cache"]
                seeds[name].append(subprocess.run(command, capture_output=True).stdout)
    return seeds


def npy_file(array, version):
    file = io.BytesIO()
    np.lib.format.write_array(file, np.asarray(array), version)
    return file.getvalue()


def all_seeds(tilec):
    """The cache's fuzzer writes its own."""
    arrays = [np.float16(1), np.ones((2, 3), ">i4", order="F"), np.zeros(5, bool), np.zeros((1, 0, 2), np.uint16)]
    files = [npy_file(array, (1 + index % 3, 0)) for index, array in enumerate(arrays)]
    return kernel_seeds(tilec) | {"npy": files, "value": [text.encode() for text in VALUES], "cache": []}
