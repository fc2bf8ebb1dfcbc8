"""tilec's own environment variables."""

import os

ARCH = "TILEC_ARCH"
FALLBACK = "TILEC_FALLBACK"
INDUCTOR = "TILEC_INDUCTOR"
RECORD = "TILEC_RECORD"
RECORD_DATA = "TILEC_RECORD_DATA"
REPLACE_TRITON = "TILEC_REPLACE_TRITON"
SANITIZE = "TILEC_SANITIZE"
SIMULATE = "TILEC_SIMULATE"


def is_set(variable: str) -> bool:
    value = os.environ.get(variable) or "0"
    if value not in ("0", "1"):
        raise ValueError(f"{variable} must be 0 or 1, not {value!r}")
    return value == "1"


def set_to(variable: str, is_on: bool) -> None:
    if is_on:
        os.environ[variable] = "1"
    else:
        os.environ.pop(variable, None)
