"""A recorded suite on disk, which several processes may be adding to at once."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

Json = dict[str, Any]

VERSION_KEY, VERSION = "tilec_suite", 2


class SuiteError(ValueError):
    pass


def parse(path: str, content: bytes) -> Json:
    """An empty file is an empty suite."""
    try:
        suite = json.loads(content) if content.strip() else {VERSION_KEY: VERSION, "kernels": []}
    except ValueError as error:
        raise SuiteError(f"{path} is not JSON: {error}") from None
    if not isinstance(suite, dict) or VERSION_KEY not in suite:
        raise SuiteError(f"{path} is no recorded suite, so it is left as it is; record to another file")
    if suite[VERSION_KEY] != VERSION:
        raise SuiteError(f"{path} is a suite of version {suite[VERSION_KEY]}, and this tilec writes version {VERSION}")
    entries, tables = suite.get("kernels"), [suite.setdefault(key, {}) for key in ("sources", "choices")]
    if not isinstance(entries, list) or not all(isinstance(table, dict) for table in tables):
        raise SuiteError(f'{path} is damaged: it needs a list of "kernels", and objects of "sources" and "choices"')
    return suite


def _in_lines(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ",".join("\n" + json.dumps(member) for member in value) + "\n]"
    if isinstance(value, dict):
        return "{" + ",".join(f"\n{json.dumps(key)}: {json.dumps(member)}" for key, member in value.items()) + "\n}"
    return json.dumps(value)


def spell(suite: Json) -> str:
    """With a line for each entry, source and choice."""
    return "{" + ",\n".join(f"{json.dumps(key)}: {_in_lines(value)}" for key, value in suite.items()) + "}\n"


@contextmanager
def _locked(path: str) -> Iterator[int]:
    """Each write replaces the file, so a lock counts only if its file is still the one at the path."""
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX)
            if os.path.exists(path) and os.path.samestat(os.fstat(descriptor), os.stat(path)):
                yield descriptor
                return
        finally:
            os.close(descriptor)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class SuiteFile:
    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            raise SuiteError(f"{path} is no regular file")
        self._written: tuple[tuple[int, ...], Json] | None = None  # spares a read while nobody else writes

    @contextmanager
    def updated(self) -> Iterator[Json]:
        """The suite, to be changed in place. Whatever fails, the file is whole: the old one or the new."""
        written, self._written = self._written, None
        with _locked(self.path) as descriptor:
            if written and written[0] == _stamp(os.fstat(descriptor)):
                suite = written[1]
            else:
                with open(descriptor, "rb", closefd=False) as file:
                    suite = parse(self.path, file.read())
            yield suite
            self._written = self._replace(spell(suite)), suite

    def _replace(self, text: str) -> tuple[int, ...]:
        draft = f"{self.path}.draft"  # one name does for all, under the lock
        try:
            with open(draft, "w", encoding="ascii") as file:
                file.write(text)
            shutil.copymode(self.path, draft)
            stamp = _stamp(os.stat(draft))
            os.replace(draft, self.path)
        except BaseException:
            with suppress(OSError):
                os.unlink(draft)
            raise
        return stamp
