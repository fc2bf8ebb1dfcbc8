"""What runs on Ray's workers: the `tilec` command, on one part of a suite, with a disk cache of its own."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from tilec._suites.files import Json


class Command(NamedTuple):
    """As it was on the driver's machine."""

    path: str
    folder: str
    options: list[str]

    def words(self, *words: object) -> list[str]:
        installed = os.path.join(os.path.dirname(os.path.dirname(__file__)), "tilec")
        path = next(filter(os.path.isfile, (self.path, installed)), "tilec")
        return [path, *map(str, words)]

    def setting(self, cache: Path) -> dict[str, Any]:
        folder = self.folder if os.path.isdir(self.folder) else None
        return {"cwd": folder, "env": {**os.environ, "TILEC_CACHE_DIR": str(cache)}}


def compile_part(command: Command, part: Json, arch: str) -> bytes:
    """A cache archive. What does not compile here is met again, and reported, when it is tuned."""
    with tempfile.TemporaryDirectory(prefix="tilec-") as name:
        suite, setting = Path(name, "part.json"), command.setting(Path(name, "cache"))
        suite.write_text(json.dumps(part))
        warm = command.words("warm", suite, "--arch", arch, "--jobs", 1, *command.options)
        subprocess.run(warm, capture_output=True, check=False, **setting)
        exported = subprocess.run(command.words("cache", "export", "-"), capture_output=True, check=True, **setting)
        return bytes(exported.stdout)


class Timer:
    """Has one card, on which it tunes one part at a time. cli/suites/ray.h describes the process that does so."""

    def __init__(self, command: Command) -> None:
        self._command, self._scratch = command, tempfile.TemporaryDirectory(prefix="tilec-")
        self._folder = Path(self._scratch.name, "work")
        self._messages = tempfile.TemporaryFile("a+", errors="replace")
        self._process: subprocess.Popen[str] | None = None

    def _read_answer(self) -> Json:
        assert self._process and self._process.stdout
        lines = []
        while (line := self._process.stdout.readline()) and not line.startswith("\f"):
            lines.append(line)
        self._messages.seek(0)
        printed = {"output": "".join(lines), "messages": self._messages.read()}
        self._messages.truncate(0)
        if not line:
            status, self._process = self._process.wait(), None
            raise RuntimeError(printed["messages"].strip() or f"tilec ended with status {status}")
        return {**json.loads(line[1:]), **printed}

    def start(self) -> Json:
        """Gives the card's name and architecture, and tilec's build."""
        words = self._command.words("tune", "-", *self._command.options)
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._messages}
        setting = self._command.setting(self._folder / "cache")
        self._process = subprocess.Popen(words, text=True, errors="replace", **pipes, **setting)
        return self._read_answer()

    def tune(self, part: Json, archives: list[bytes]) -> Json:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        if not self._process:
            self.start()
        assert self._process and self._process.stdin
        suite, result, *imports = (self._folder / f"{number}.json" for number in range(len(archives) + 2))
        suite.write_text(json.dumps(part))
        for path, archive in zip(imports, archives):
            path.write_bytes(archive)
        print(suite, result, *imports, sep="\t", file=self._process.stdin, flush=True)
        answer = self._read_answer()
        if answer.pop("is_last"):
            self._process.communicate()
            self._process = None
        answer["choices"] = json.loads(suite.read_bytes()).get("choices") if "tilec_suite" in part else None
        return {**answer, "archive": result.read_bytes() if result.exists() else None}
