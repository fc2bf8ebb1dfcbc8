"""What programs ask of `triton.runtime.driver.active`. With no GPU it describes the simulator, which runs sm_90a."""

from __future__ import annotations

import sys
from typing import Any

from tilec import _core
from tilec._devices import GPUTarget, current_target, default_place, gpu_count


class Driver:
    @staticmethod
    def is_active() -> bool:
        return gpu_count() > 0

    @property
    def utils(self) -> Driver:
        return self

    def get_current_device(self) -> int:
        return max(default_place()[0], 0)

    def get_current_stream(self, device: int = 0) -> int:
        return default_place(device)[1]

    def get_current_target(self) -> GPUTarget:
        return current_target()

    def get_benchmarker(self) -> Any:
        from tilec.testing import do_bench

        return do_bench

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", self.get_current_device()) if gpu_count() else torch.device("cpu")

    def get_device_properties(self, device: int | None) -> dict[str, int]:
        described = _core.describe_device((device or 0) if gpu_count() else _core.ON_CPU)
        return {
            "max_shared_mem": described["shared_bytes"],
            "max_num_regs": 1 << 16,
            "multiprocessor_count": described["multiprocessors"],
            "warpSize": 32,
        }


active = Driver()
driver = sys.modules[__name__]  # in Triton, the module and its one object share this name
