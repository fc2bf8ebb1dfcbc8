"""Has what Triton says of the device, and its timer, hold for the simulator and for the tensors' own GPU too."""

from __future__ import annotations

import sys
from functools import wraps
from typing import Any

from tilec import testing
from tilec._devices import gpu_count, helper_target
from tilec.runtime import driver


def _stand_in_for_a_driver(triton: Any) -> None:
    """Triton has none without a GPU, nor without PyTorch."""
    module, backends = sys.modules["triton.runtime.driver"], triton.backends.backends
    create_theirs = module._create_driver

    def create_driver() -> Any:
        return create_theirs() if any(each.driver.is_active() for each in backends.values()) else driver.active

    vars(module)["_create_driver"] = create_driver


def _tell_helpers_the_target(triton: Any) -> None:
    """Triton's `target_info` asks its driver, which knows neither the simulator nor the device of the tensors."""
    target_info = triton.language.target_info
    their_driver = target_info.driver

    class Driver:
        @property
        def active(self) -> Any:
            return driver.active if helper_target.get() else their_driver.active

    target_info.driver = Driver()


def _replace_timer(triton: Any) -> None:
    their_timer = triton.testing.do_bench

    # Triton's needs a GPU, but asking for one now would start CUDA before the program has chosen its devices.
    @wraps(their_timer)  # torch.compile reads the signature
    def do_bench(*args: Any, **kwargs: Any) -> Any:
        return (their_timer if gpu_count() else testing.do_bench)(*args, **kwargs)

    triton.testing.do_bench = do_bench


def describe_devices(triton: Any) -> None:
    _stand_in_for_a_driver(triton)
    _tell_helpers_the_target(triton)
    _replace_timer(triton)
