"""Adds launches to a suite.

An entry is one variant, with the arguments and grid of its first launch. Its launches at other sizes, and its tuning
candidates, are *variations*: each holds only what differs from the entry.
"""

from __future__ import annotations

import copy
import json
import re
from typing import Any, NamedTuple

from tilec._suites.files import Json

MOST_SIZES = 16  # of one entry; launches at further sizes count as the entry's own

# What a variation never holds.
_OF_THE_ENTRY = frozenset("name file kernel file_digest code_digest device launches sizes tuning".split())
# Each process numbers its constants in its own order.
_NUMBERED_CONSTANT = re.compile(r"function\('[^']*#[^']*', '[^']*'\)")


class Launch(NamedTuple):
    entry: Json
    sources: Json
    choice: str | None = None  # the label of the candidate that ran, if a GPU's tuner chose it


def variation(launch: Json, entry: Json) -> Json:
    changes: Json = {}
    for key in (key for key in {**entry, **launch} if key not in _OF_THE_ENTRY):
        if key == "args":
            changes[key] = {name: value for name, value in launch[key].items() if entry[key].get(name) != value}
        elif key not in launch and key != "grid":
            changes[key] = type(entry[key])()  # false, zero or empty
        elif key in launch and launch[key] != entry.get(key):
            changes[key] = launch[key]
    return changes


def _size_of(changes: Json, entry: Json) -> str:
    """What makes two launches of one variant the same work. Floats and data do not."""
    values = {**entry["args"], **changes.get("args", {})}.values()
    text = json.dumps([changes.get("grid", entry.get("grid")), *values])
    text = re.sub(r"(?:zeros|randn|bytes)\((\w+)(?:,'[0-9a-f]*')?", r"\1(", _NUMBERED_CONSTANT.sub("", text))
    return re.sub(r"-?\d+(\.\d+e[-+]\d+|\.\d+|e[-+]\d+)", "", text)


def _add_size(entry: Json, launch: Json, count: int) -> None:
    changes = variation(launch, entry)
    size = _size_of(changes, entry)
    if "grid" not in launch or size == _size_of({}, entry):
        return
    sizes = entry.setdefault("sizes", [])
    known = next((each for each in sizes if _size_of(each, entry) == size), None)
    if known:
        known["launches"] = known.get("launches", 0) + count
    elif len(sizes) + 1 < MOST_SIZES:
        sizes.append({**changes, "launches": count})


def _runs_better(launch: Json, entry: Json) -> bool:
    """A warm-up has no grid, and a recording may have left data out."""
    if ("tuning" in launch) != ("tuning" in entry):  # only a variant's first launch comes with its candidates
        return "tuning" in launch
    has_more_data = len(launch.get("needs_data", ())) < len(entry.get("needs_data", ()))
    return "grid" in launch and ("grid" not in entry or has_more_data)


def _variations(entry: Json) -> list[Json]:
    return [*entry.get("sizes", ()), *entry.get("tuning", {}).get("candidates", ())]


def _text_of(source: Json) -> str:
    return str(source.get("text", "")).lstrip("\n")


class Merger:
    """`own` holds the names that this process has recorded, which are never taken for an earlier recording's."""

    def __init__(self, suite: Json, own: set[str]) -> None:
        self.suite, self.own = suite, own
        self.entries: dict[Any, Any] = {}  # what was written by hand has no digest, and stays under its position
        for position, entry in enumerate(suite["kernels"]):
            is_recorded = isinstance(entry, dict) and "code_digest" in entry and entry.get("name") not in self.entries
            self.entries[entry.get("name") if is_recorded else position] = entry

    def _is_outdated(self, entry: Json, launch: Json) -> bool:
        is_same = all(entry.get(key) == launch.get(key) for key in ("code_digest", "file_digest"))
        return entry["file"] == launch["file"] and not is_same and entry["name"] not in self.own

    def _name_for(self, launch: Json) -> str:
        """Two kernels may agree in all that a name is made of. The second then also takes the digest of its code."""
        name, longer = launch["name"], f"{launch['name']}.{launch['code_digest']}"
        entry = self.entries.get(name)
        is_free = not entry or entry["code_digest"] == launch["code_digest"] or self._is_outdated(entry, launch)
        return str(name if is_free and longer not in self.entries else longer)

    def _drop_earlier_versions(self, launch: Launch) -> None:
        """Of a kernel that has been edited, since a bundle or a server must not get both."""
        new, text = launch.entry, _text_of(launch.sources[launch.entry["source"]])
        for name, entry in list(self.entries.items()):
            if isinstance(name, str) and entry["kernel"] == new["kernel"] and self._is_outdated(entry, new):
                is_edited = _text_of(self.suite["sources"].get(entry.get("source"), {})) != text
                if is_edited and entry.get("file_digest") != new.get("file_digest"):
                    del self.entries[name]

    def _note_choice(self, launch: Launch) -> None:
        """What `tilec tune` has measured stands."""
        device = launch.entry["device"]
        choices = self.suite["choices"].setdefault(launch.entry["tuning"]["id"], {})
        if "us" not in choices.get(device["name"], {}):
            choices[device["name"]] = {"sm": device["sm"], "candidate": launch.choice}

    def add(self, launch: Launch, count: int) -> None:
        name = self._name_for(launch.entry)
        entry = self.entries.get(name)
        launches = entry.get("launches", 0) if entry else 0
        if not entry or self._is_outdated(entry, launch.entry) or _runs_better(launch.entry, entry):
            self._drop_earlier_versions(launch)
            entry = self.entries[name] = {**copy.deepcopy(launch.entry), "name": name}
        else:
            _add_size(entry, launch.entry, count)
        entry |= {"launches": launches + count, "device": launch.entry["device"]}
        self.own.add(name)
        self.suite["sources"] |= launch.sources
        if launch.choice:
            self._note_choice(launch)

    def finish(self) -> None:
        """Puts the entries in the order of their names, and drops what none refers to."""
        suite = self.suite
        names = sorted(self.entries, key=lambda name: (isinstance(name, str), name))
        suite["kernels"] = [self.entries[name] for name in names]
        entries = [entry for entry in suite["kernels"] if isinstance(entry, dict)]
        sources = {each.get("source") for entry in entries for each in (entry, *_variations(entry))}
        tunings = {entry["tuning"].get("id") for entry in entries if "tuning" in entry}
        for key, used in (("sources", sources), ("choices", tunings)):
            suite[key] = {name: value for name, value in sorted(suite[key].items()) if name in used}
