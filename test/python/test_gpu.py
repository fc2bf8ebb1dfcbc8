"""The way to a GPU, against the stand-in driver and a stand-in for PyTorch. That driver's memory is the host's."""

import ctypes
import os
import sys
import types
import unittest

import fixtures  # noqa: F401
import numpy as np
import tilec
from kernels import add, count_up, put

driver = ctypes.CDLL(os.environ["STAND_IN"])  # once it is loaded, the library's dlopen finds it by its name
streams = {0: 0, 1: 0}


def call(name, *arguments):
    if status := getattr(driver, name)(*(ctypes.c_void_p(each) if type(each) is int else each for each in arguments)):
        raise AssertionError(f"{name} gave {status}")


def made_by(name, *arguments, at=0):
    handle = ctypes.c_void_p()
    call(name, *arguments[:at], ctypes.byref(handle), *arguments[at:])
    return handle.value


class Tensor:
    is_cuda = True

    def __init__(self, values, dtype="int32", device=0):
        count = len(values) * np.dtype(dtype).itemsize
        self.address, self.device, self.dtype = made_by("cuMemAlloc_v2", count), device, f"torch.{dtype}"
        self.memory = np.frombuffer((ctypes.c_char * count).from_address(self.address), dtype)
        self.memory[:] = values

    def data_ptr(self):
        return self.address

    def get_device(self):
        return self.device

    def read(self):
        call("cuCtxSynchronize")
        return self.memory.tolist()

    def __setitem__(self, where, value):
        self.read()
        self.memory[where] = value


class Foreign:
    """An array of another library, by __cuda_array_interface__."""

    def __init__(self, tensor, stream=None):
        self.__cuda_array_interface__ = {**tensor.memory.__array_interface__, "version": 3, "stream": stream}
        self.__dlpack_device__ = lambda: (2, tensor.device)


class ForeignDLPack:
    def __init__(self, tensor):
        self.memory = tensor.memory

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        self.stream = stream
        return self.memory.__dlpack__()


def setUpModule():
    torch = sys.modules["torch"] = types.ModuleType("torch")
    torch.Tensor, torch._C = Tensor, types.SimpleNamespace(_cuda_getCurrentRawStream=streams.__getitem__)
    current_stream = lambda device: types.SimpleNamespace(cuda_stream=streams[device])
    torch.cuda = types.SimpleNamespace(
        is_initialized=lambda: True, current_device=lambda: 0, current_stream=current_stream
    )
    call("cuInit", 0)
    call("cuCtxPushCurrent_v2", made_by("cuDevicePrimaryCtxRetain", 0))


def tearDownModule():
    misuse = ctypes.c_char_p.in_dll(driver, "stand_in").value
    assert misuse is None, misuse


class Gpu(unittest.TestCase):
    def captured(self, stream, launch):
        """A graph of what `launch` queues on the stream, as a function that replays it."""
        call("cuStreamBeginCapture_v2", stream, 0)
        try:
            launch()
        finally:
            graph = made_by("cuStreamEndCapture", stream, at=1)
        return lambda: call("cuGraphLaunch", made_by("cuGraphInstantiateWithFlags", graph, 0), 0)

    def test_warm_launch_runs_no_python_of_ours(self):
        x, out, frames = Tensor([1, 2, 3]), Tensor([0, 0, 0]), []
        compiled = add[(1,)](x, x, out, 2)
        sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame.f_code.co_name))
        again = add[(1,)](x, out, out, n=3, num_warps=4)
        sys.setprofile(None)
        self.assertEqual((out.read(), set(frames)), ([3, 6, 3], {"get_device", "data_ptr"}))
        self.assertIs(again, compiled)
        self.assertEqual((compiled.n_regs, compiled.is_simulated), (40, False))

    def test_graph_on_the_current_stream(self):
        total, stream = Tensor([0]), made_by("cuStreamCreate", 0)
        streams[0] = stream
        self.addCleanup(streams.update, {0: 0})
        arrays = (total, total, Foreign(total), ForeignDLPack(total))
        replay = self.captured(stream, lambda: [count_up[(1,)](array, 0, 1) for array in arrays])
        self.assertEqual((total.read(), arrays[3].stream), ([0], stream))
        replay(), replay()
        self.assertEqual(total.read(), [8])

    def test_stream_that_an_array_names(self):
        total, stream = Tensor([0]), made_by("cuStreamCreate", 0)
        replay = self.captured(stream, lambda: count_up[(1,)](Foreign(total, stream), 0, 5))
        self.assertEqual(total.read(), [0])
        replay()
        self.assertEqual(total.read(), [5])

    def test_arrays_on_different_streams_are_waited_for(self):
        x, out = Tensor([0]), Tensor([0])
        put[(1,)](x, 7)
        self.assertEqual(x.memory[0], 0)
        add[(1,)](Foreign(x, made_by("cuStreamCreate", 0)), x, out, 1)
        self.assertEqual((x.memory[0], out.read()), (7, [14]))

    def test_each_gpu_has_its_own_code(self):
        tensors = [Tensor([0], device=device) for device in (0, 1)]
        self.assertIsNot(*(put[(1,)](tensor, 3) for tensor in tensors))
        self.assertEqual([tensor.read() for tensor in tensors], [[3], [3]])

    def test_cpu_arrays_need_the_simulator_asked_for(self):
        out = np.zeros(1, np.int32)
        self.assertRaisesRegex(ValueError, "`out` is on the CPU", put[(1,)], out, 3)
        with tilec.simulate():
            self.assertTrue(put[(1,)](out, 3).is_simulated)
            self.assertFalse(put[(1,)](Tensor([0]), 3).is_simulated)
        self.assertRaises(ValueError, put[(1,)], out, 4)
        self.assertEqual(out[0], 3)

    def test_mixed_devices_always_raise(self):
        x = Tensor([0])
        with tilec.simulate(), self.assertRaisesRegex(ValueError, "`x` is on GPU 0 and `out` is on the CPU"):
            add[(1,)](x, x, np.zeros(1, np.int32), 1)
        self.assertRaisesRegex(ValueError, "`y` is on GPU 1", add[(1,)], x, Tensor([0], device=1), x, 1)

    def test_autotune_times_on_the_gpu(self):
        # Each launch takes the stand-in the same time, so these hooks make all but one configuration slower.
        spare, total = Tensor([0]), Tensor([100])
        hook = lambda named: named["BLOCK"] == 8 or put[(1,)](spare, 1)
        configs = [tilec.Config({"BLOCK": block}, pre_hook=hook) for block in (1, 2, 4, 13, 16, 8, 32)]
        tilec.autotune(configs, [], reset_to_zero=["total"])(count_up)[(1,)](total, 0)
        self.assertEqual(total.read(), [8])

    def test_do_bench(self):
        out = Tensor([0])
        once, twice = (tilec.testing.do_bench(lambda n=n: [put[(1,)](out, 2) for _ in range(n)], 1, 2) for n in (1, 2))
        self.assertAlmostEqual(twice / once, 2, 2)
        self.assertRaises(ZeroDivisionError, tilec.testing.do_bench, lambda: 1 / 0)
