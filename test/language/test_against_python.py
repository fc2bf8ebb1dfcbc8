"""On random programs, every value that the evaluator gives is CPython's, whatever the host answers.

For a longer run: `python test_against_python.py FIRST_SEED COUNT`, with TILEC and PYTHONPATH set as for the tests.
"""

import itertools
import os
import re
import signal
import subprocess
import sys
import tempfile
import types
import unittest
import warnings
from pathlib import Path

import programs
from command import TILEC

STEPS = 24
LONGEST_TEXT = 2000
# The least share of the values that must be known, without a host and with one.
KNOWN_SHARE = {False: 0.75, True: 0.4}


class TooLong(BaseException):
    pass


def interrupt(*_):
    raise TooLong


def run_python(code, answers):
    """The program's globals. Each run imports its modules afresh."""
    host = types.ModuleType("host")
    exec(programs.HOST, vars(host))
    host.ANSWERS = answers
    program = types.ModuleType("program")
    sys.modules.update(host=host, program=program)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
    try:
        exec(code, vars(program))
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        os.environ.pop("SEEDED", None)
        for name in ("host.py", "program.py", *programs.MODULES):
            sys.modules.pop(name.removesuffix(".py"), None)
    return vars(program)


def outcomes(lines, uses_host):
    """What the program shows under each of the host's answers, or the exception that one of them ends in."""
    try:
        code = compile(programs.PRELUDE + "\n".join(lines), "program", "exec")
        runs = [run_python(code, answers) for answers in (range(8) if uses_host else [0])]
    except (Exception, TooLong) as error:
        return error
    return [{name: value for name, value in run.items() if name.startswith("shown_")} for run in runs]


def write_program(seed, uses_host):
    """A step that raises is put under a `try`, so that the evaluator must know of the exception too."""
    writer = programs.Writer(seed, uses_host)
    lines, shown = writer.opening(), [{}]
    for step in range(STEPS):
        text = writer.statement() if step % 2 else f"shown_{step} = repr({writer.observation()})"
        result = outcomes([*lines, text], uses_host)
        if isinstance(result, Exception) and not isinstance(result, SyntaxError) and writer.random.random() < 0.3:
            body = "\n".join("    " + line for line in text.split("\n"))
            text = f"try:\n{body}\nexcept {type(result).__name__}:\n    shown_{step} = 'raised'\n"
            text = f"shown_{step} = 'none'\n{text}"
            result = outcomes([*lines, text], uses_host)
        if isinstance(result, list) and all(len(value) < LONGEST_TEXT for run in result for value in run.values()):
            lines, shown = [*lines, text], result
    return programs.PRELUDE + "\n".join(lines), shown


def run_tilec(folder, source, names):
    """The text of each name that is known."""
    prints = "".join(f"    tl.static_print('{name}', text_{name})\n" for name in names)
    texts = "".join(f"text_{name} = {name} + ''\n" for name in names)
    header = "import triton, triton.language as tl\n@triton.jit\ndef kernel():\n    pass\n"
    Path(folder, "program.py").write_text(f"{source}\n{texts}{header}{prints}")
    command = [TILEC, "compile", "program.py", "--emit", "ir", "--no-cache"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{source}\n{done.stderr}"
    return {name: text for name, text in re.findall(r"^(shown_\d+) (.*)$", done.stderr, re.M) if text != "<unknown>"}


def compare(seeds):
    """Gives the disagreements, and for programs without a host and with one, the share of values that are known."""
    wrong, known, total = [], {False: 0, True: 0}, {False: 0, True: 0}
    signal.signal(signal.SIGVTALRM, interrupt)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name, text in programs.MODULES.items():
            Path(folder, name).write_text(text)
        sys.path.insert(0, folder)
        for seed in seeds:
            uses_host = seed % 3 == 0
            source, runs = write_program(seed, uses_host)
            got = run_tilec(folder, source, list(runs[0]))
            total[uses_host] += len(runs[0])
            known[uses_host] += len(got)
            for name, run in itertools.product(got, runs):
                if got[name] != run[name]:
                    text = source.removeprefix(programs.PRELUDE)
                    wrong.append(f"seed {seed}: {name} is {got[name]}, and {run[name]} in Python\n{text}")
                    break
        sys.path.remove(folder)
    return wrong, {uses_host: known[uses_host] / max(count, 1) for uses_host, count in total.items()}


class AgainstPython(unittest.TestCase):
    def test_a_value_is_pythons_or_unknown(self):
        wrong, shares = compare(range(60))
        self.assertFalse(wrong, wrong[:1])
        for uses_host, share in shares.items():
            self.assertGreater(share, KNOWN_SHARE[uses_host])


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    disagreements, known_shares = compare(range(first, first + count))
    print(*disagreements, f"{len(disagreements)} disagree; known: {known_shares}", sep="\n")
    sys.exit(bool(disagreements))
