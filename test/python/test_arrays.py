"""Arrays on the CPU, by each protocol, and the simulator's settings."""

import os
import signal
import threading
import time
import unittest

import fixtures  # noqa: F401
import numpy as np
import tilec
import tilec.language as tl
from kernels import add, put


@tilec.jit
def gather(x, stride, out):
    at = tl.arange(0, 4)
    tl.store(out + at, tl.load(x + at * stride))


class Exporter:
    def __init__(self, array, export=None):
        self.__dlpack__, self.__dlpack_device__ = export or array.__dlpack__, array.__dlpack_device__


class Interface:
    def __init__(self, data, **entries):
        self.__array_interface__ = {"version": 3, "shape": (4,), "typestr": "|u1", "data": data, **entries}


def gathered(x, stride=1):
    out = np.zeros(4, np.int32)
    gather[(1,)](x, stride, out)
    return out.tolist()


class Protocols(unittest.TestCase):
    def test_views_have_only_their_own_elements(self):
        x = np.arange(8, dtype=np.int32)
        for export in (lambda view: view, Exporter):
            self.assertEqual(gathered(export(x[::-1]), -1), [7, 6, 5, 4])
            self.assertEqual(gathered(export(x[::2]), 2), [0, 2, 4, 6])
            for view in (x[::2], x[:3], x[3::-1]):
                self.assertRaisesRegex(tilec.LaunchError, "'x'", gathered, export(view))
        add[(1,)](x[:5], x[:5], out := np.zeros(5, np.int32), 5)
        add[(1,)](x[:5], x[0:5:4], out, 1)
        self.assertEqual(out.tolist(), [0, 2, 4, 6, 8])

    def test_interface_whose_data_is_a_buffer(self):
        class Own(bytearray):
            __array_interface__ = Interface(None).__array_interface__

        self.assertEqual(gathered(Interface(bytes(range(8)), offset=2)), [2, 3, 4, 5])
        self.assertRaisesRegex(ValueError, "`out`, which is read-only", put[(1,)], Interface(bytes(4)), 7)
        put[(1,)](Interface(data := bytearray(5), offset=1), 7)
        put[(1,)](own := Own(4), 9)
        self.assertEqual((list(data), list(own)), ([0, 7, 0, 0, 0], [9, 0, 0, 0]))

    def test_masks_are_refused(self):
        self.assertRaisesRegex(ValueError, "`x`.*mask", gathered, Interface(bytes(4), mask=np.ones(4, bool)))
        self.assertRaisesRegex(ValueError, "`x`.*mask", gathered, np.ma.array([1, 2, 3, 4], mask=[0, 1, 0, 0]))

    def test_dlpack_says_what_cannot_be_written(self):
        x = np.arange(4, dtype=np.int32)
        fixed = np.frombuffer(x.tobytes(), np.int32)

        def only_copies(max_version, copy=None):
            if copy is False:
                raise BufferError
            return x.__dlpack__(max_version=max_version, copy=True)

        for array, saying in ((Exporter(fixed), "read-only"), (Exporter(x, only_copies), "a copy")):
            self.assertEqual(gathered(array), [0, 1, 2, 3])
            self.assertRaisesRegex(ValueError, f"`out`, which .*{saying}", put[(1,)], array, 7)
        put[(1,)](Exporter(x, lambda: x.__dlpack__()), 7)
        self.assertEqual(x[0], 7)

    def test_bare_pointer_into_the_hosts_memory(self):
        class Pointer:
            dtype, data_ptr = np.dtype("int32"), lambda _: x.ctypes.data

        x = np.arange(4, dtype=np.int32)
        self.assertRaisesRegex(ValueError, "`x`.*CPU's memory and has no `nbytes`", gathered, Pointer())
        Pointer.nbytes = 16
        self.assertEqual(gathered(Pointer()), [0, 1, 2, 3])

    def test_mock_tensor_is_never_accessed(self):
        self.assertRaisesRegex(ValueError, "read `x`, which is a MockTensor", gathered, tilec.MockTensor("int32"))


def is_limited():
    try:
        gathered(np.zeros(4, np.int32))
    except tilec.LaunchError:
        return True
    return False


def on_a_thread(function):
    results = []
    thread = threading.Thread(target=lambda: results.append(function()))
    thread.start(), thread.join()
    return results[0]


class Simulation(unittest.TestCase):
    def test_a_block_is_its_threads_own(self):
        limited = tilec.simulate(step_limit=1)
        for _ in range(2):
            with limited:
                self.assertEqual((is_limited(), on_a_thread(is_limited)), (True, False))
                with tilec.simulate():
                    self.assertFalse(is_limited())
                self.assertTrue(is_limited())
            self.assertFalse(is_limited())

    def test_alone_it_holds_for_every_thread(self):
        self.addCleanup(setattr, tilec.simulate, "everywhere", None)
        tilec.simulate(step_limit=1)
        self.assertEqual((is_limited(), on_a_thread(is_limited)), (True, True))

    def test_an_atomic_may_add_zeros_to_the_rest_of_an_allocation(self):
        @tilec.jit
        def count(sums, n):
            at = tl.arange(0, 8)
            tl.atomic_add(sums + at, (at < n).to(tl.int32))

        count[(1,)](sums := np.zeros(8, np.int32)[:3], 3)
        self.assertEqual(sums.tolist(), [1, 1, 1])
        self.assertRaisesRegex(tilec.LaunchError, "out of bounds", count[(1,)], sums, 4)
        self.assertRaisesRegex(tilec.LaunchError, "out of bounds", count[(1,)], np.zeros(7, np.int32)[:3], 3)

    def test_races_can_be_allowed(self):
        @tilec.jit
        def kernel(out):
            tl.store(out, tl.program_id(0) + 1)

        self.assertRaisesRegex(tilec.LaunchError, "race", kernel[(2,)], out := np.zeros(1, np.int32))
        with tilec.simulate(allow_races=True):
            kernel[(2,)](out)
        self.assertIn(out[0], (1, 2))

    def test_ctrl_c_ends_a_launch(self):
        @tilec.jit
        def spin(flag):
            while tl.load(flag, volatile=True) < 1 << 30:
                tl.atomic_add(flag, 1)

        flag = np.zeros(1, np.int32)

        def interrupt():
            while not flag[0]:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        threading.Thread(target=interrupt, daemon=True).start()
        with tilec.simulate(step_limit=1 << 40):
            self.assertRaises(KeyboardInterrupt, spin[(1,)], flag, num_warps=1)
        self.assertLess(flag[0], 1 << 30)
