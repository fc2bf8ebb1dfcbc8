"""Reads docs/tutorial.md as the steps that its reader takes."""

import re
from dataclasses import dataclass


@dataclass
class File:
    name: str
    text: str


@dataclass
class Command:
    line: str
    output: str

    @property
    def status(self):
        return int("error:" in self.output)

    @property
    def needs_a_gpu(self):
        return self.line.startswith(("tilec tune", "tilec bench"))

    @property
    def pattern(self):
        """Matches text that has the output's lines, one after another, with anything in place of three dots."""
        return "(?s)" + ".*".join(re.escape(part.strip("\n")) for part in self.output.split("..."))


def steps(page):
    for name, text, console in re.findall(
        r"`([\w.]+)`:\n\n```\w+\n(.*?)^```|^```console\n(.*?)^```", page, re.M | re.S
    ):
        if name:
            yield File(name, text)
        for line, output in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", console, re.M):
            yield Command(line, output)
