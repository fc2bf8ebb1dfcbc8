"""tilec.library, on the CPU devices and against the stand-in driver."""

import ctypes
import os
import struct
import unittest
from pathlib import Path

import numpy as np
import tilec
from tilec.library import Device

driver = ctypes.CDLL(os.environ["STAND_IN"])
ADD = Path(__file__).resolve().parents[2] / "examples" / "add.tile"


def adding(device):
    x, out = device.array(np.arange(256, dtype=np.float32)), device.array(np.zeros(256, np.float32))
    return device.load(ADD, "add").compile([x, x, out, 256, 128]), x, out


class Library(unittest.TestCase):
    def test_every_device_runs_a_file(self):
        for kind in ("sim", "ref", "cuda"):
            variant, x, out = adding(Device(kind))
            variant.launch([2])
            np.testing.assert_array_equal(out.read(), 2 * x.read())

    def test_timers_put_buffers_back_and_pass_exceptions_on(self):
        device = Device("cuda")
        variant, _, out = adding(device)
        for timer in ("events", "graph"):
            samples = device.time(lambda stream: variant.launch([2], stream), timer, 1, 2, True, [out])
            self.assertEqual(set(samples), {0.5})  # a launch, on the stand-in's clock
        self.assertFalse(out.read().any())
        with self.assertRaises(ZeroDivisionError):
            device.time(lambda stream: 1 / 0, keep_l2=True)

    def test_ptx_from_outside_runs(self):
        device = Device("cuda")
        variant, x, out = adding(device)
        parameters = [*(struct.pack("Q", each.address) for each in (x, x, out)), struct.pack("i", 256)]
        device.run_binary(variant.stage("ptx").encode(), "add", 128, 0, parameters, [2])
        np.testing.assert_array_equal(out.read(), 2 * x.read())

    def test_bad_input_is_named(self):
        device = Device("sim")
        variant, x, _ = adding(device)
        with self.assertRaisesRegex(ValueError, "'gpu' is none of"):
            Device("gpu")
        with self.assertRaisesRegex(ValueError, "not within"):
            x.part(1000, 100)
        with self.assertRaisesRegex(ValueError, "has 1024 bytes, not 8"):
            x.write(np.zeros(1))
        with self.assertRaisesRegex(TypeError, "kernels take no"):
            device.load(ADD, "add").compile([object()])
        with self.assertRaisesRegex(tilec.LaunchError, "outside CUDA's limits"):
            variant.launch([-1])
