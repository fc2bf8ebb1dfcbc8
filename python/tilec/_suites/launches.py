"""From a launch, and the candidates that its tuner had, to an entry."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from tilec import _core
from tilec._suites.constants import Constants
from tilec._suites.files import Json
from tilec._suites.merging import Launch, variation
from tilec.errors import TilecError
from tilec.runtime._tuning import Tuning, label_of

_DIGITS = 12


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:_DIGITS]


def describe(rehearsal: _core.Rehearsal, grid: Any, constants: Constants, keeps_data: bool = False) -> Launch:
    """`grid` is as the program gave it, or None."""
    sizes = tuple(grid(rehearsal.arguments) if callable(grid) else grid) if grid is not None else (0, 0, 0)
    suite = json.loads(rehearsal.describe((*map(int, sizes), 1, 1)[:3], keeps_data))
    constants.describe(suite["kernels"][0], rehearsal.arguments)
    return Launch(suite["kernels"][0], suite["sources"])


def _candidates(tuning: Tuning, ran: Any, constants: Constants) -> dict[str, Launch]:
    """Those that the front end refuses could never be chosen."""
    found: dict[str, Launch] = {}
    grid = None if tuning.kwargs.get("warmup") else tuning.kwargs.get("grid")
    for config in sorted(tuning.configs, key=lambda config: config is ran):  # the last leaves its hook's effects
        try:
            if (rehearsal := tuning.rehearse(config)) and rehearsal.device:
                found[label_of(config)] = describe(rehearsal, grid, constants)
        except TilecError:
            continue
    return {label: found[label] for label in map(label_of, tuning.configs) if label in found}


def _share_data(candidate: Json, entry: Json) -> None:
    """A candidate is described without data, and runs on the entry's."""
    for name in [name for name in candidate.get("needs_data", ()) if "bytes(" in entry["args"][name]]:
        candidate["args"][name] = entry["args"][name]
        if name not in entry.get("needs_data", ()):
            candidate["needs_data"].remove(name)
    if not candidate.get("needs_data"):
        candidate.pop("needs_data", None)


def _candidate(label: str, own: Json, entry: Json) -> Json:
    """Candidates of several entries may be one variant, which a cluster then compiles once."""
    return {"label": label, "variant": _digest([own["name"], own["code_digest"]]), **variation(own, entry)}


def with_candidates(launch: Launch, tuning: Tuning, ran: Any, constants: Constants) -> Launch:
    """Its name then says nothing of the configuration that ran, which may be another next time."""
    tuning.list_configs()
    if ran not in tuning.configs:  # a library has filled the tuner's cache itself
        return launch
    candidates = _candidates(tuning, ran, constants)
    if label_of(ran) not in candidates:
        return launch
    entry, sources = launch.entry, dict(launch.sources)
    for candidate in candidates.values():
        _share_data(candidate.entry, entry)
        sources |= candidate.sources
    key = {name: entry["args"][name] for name in tuning.tuner.keys if name in entry["args"] and name in tuning.named}
    entry["tuning"] = {
        "id": tuning.identity(),
        "key": key,
        "parameters": [name for name in entry["args"] if any(name in config.kwargs for config in tuning.configs)],
        "candidates": [_candidate(label, each.entry, entry) for label, each in candidates.items()],
    }
    names, codes = ([each.entry[part] for each in candidates.values()] for part in ("name", "code_digest"))
    entry["name"] = f"{entry['kernel']}.{_digest([repr(tuning.key), names])}"
    entry["code_digest"] = _digest(codes)
    is_chosen = entry["device"]["kind"] == "cuda" and tuning.key in tuning.tuner.cache
    return Launch(entry, sources, label_of(ran) if is_chosen else None)


def as_size_of(launch: Launch, first: Launch) -> Launch:
    """A later launch of a variant whose candidates are recorded already."""
    if "tuning" not in first.entry:
        return launch
    return launch._replace(entry={**launch.entry, **{key: first.entry[key] for key in ("name", "code_digest")}})
