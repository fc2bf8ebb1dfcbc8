"""Pointer tiles and masks, in the forms that the two address analyses know and in some that they do not."""

from .tiles import I32, SMALL, along, positions
from .writer import Writer

WIDEST_PITCH = 144


class Addresses(Writer):
    def coordinates(self, extent):
        line = f"tl.arange(0, {extent})"
        if self.chance(0.98 if self.is_tidy else 0.7):
            return self.pick([line, line, f"pid * 16 + {line}"])
        run = min(extent, 16)
        # Triton takes the remainders of a run of negative numbers to be a run too.
        shifts = [0, 16, 3] if self.is_for_triton else [-32, -16, 0, 16, 3]
        return self.pick(
            [
                lambda: f"(pid * 16 + {line}) % {self.number([16, 48, 64, 100])}",
                lambda: f"tl.max_contiguous(tl.multiple_of((pid * 16 + {line}) % {self.number([48])}, {run}), {run})",
                lambda: f"({self.number(shifts)} + {line}) % 32 + 32",
                lambda: f"{extent - 1} - {line}",
                lambda: f"{line} // {self.pick([2, 3, 16])}",
                lambda: f"{line} {self.pick(['^ 1', '^ 8', '& 7', '| 2', '>> 1'])}",
                lambda: f"tl.load({self.input(I32)} + {line}) + {SMALL}",
                lambda: f"tl.minimum({line}, {self.number([5, 16, 31])})",
                lambda: f"tl.where({line} < {self.number([5, 16, 32])}, {line}, 0)",
                lambda: f"{line}.to(tl.int64)",
            ]
        )()

    def start(self):
        return self.pick(
            [
                lambda: "0",
                lambda: "pid * 256",
                lambda: self.number([0, 16, 16, 32], [2, 3]),
                lambda: self.number([0, 16, 16, 32], [4, 8]),
                lambda: f"(tl.load({self.input(I32)} + pid) + {SMALL}) * 16",
            ]
        )()

    def pointers(self, shape, type):
        axes = self.random_order(shape) if self.chance(0.4) else reversed(range(len(shape)))
        terms, stride = [], 1
        for axis in axes:
            # No tensor map holds a stride that is zero or negative, so the launch must take another variant.
            if stride > 1 and self.chance(0.04):
                backwards = f"{positions(shape, axis)} * {self.number([-stride, -stride, 0])}"
                terms.append(f"{(shape[axis] - 1) * stride} + {backwards}")
            else:
                step = self.number([stride]) if stride > 1 or self.chance(0.2) else self.pick_tidy(["1"] * 19, ["2"])
                terms.append(f"{along(self.coordinates(shape[axis]), axis, len(shape))} * {step}")
            stride = min(stride * shape[axis] + self.pick_tidy([0, 0, 0, 0, 16, 16], [4, 1]), WIDEST_PITCH)
        return " + ".join([self.input(type), self.start(), *(f"({term})" for term in reversed(terms))])

    def moving_pointers(self, shape, type):
        pointers = self.pointers(shape, type)
        if not self.loops or self.chance(0.1):
            return pointers
        trip, step = self.loops[-1].trip, self.number([16, 64, 64, 512, 512], [1])
        return self.pick(
            [lambda: f"{pointers} + {trip} * {step}", lambda: self.carry(pointers, f"{{}} + {step}")] * 4
            + [lambda: f"{pointers} + (tl.load({self.input(I32)} + {trip}) + {SMALL}) * {step}"]
            + [lambda: self.carry(f"{pointers} + 2560", f"{{}} - {step}")]
        )()

    def bound(self, shape, axis):
        extent = shape[axis]
        line, limit = positions(shape, axis), self.number([16, 16, 32, 48, extent], [extent - 1, 5, 1])
        if self.loops and self.chance(0.5):
            limit, passed = self.number([48, 96, 160], [100]), f"{self.loops[-1].trip} * {extent}"
            line, limit = self.pick([(line, f"{limit} - {passed}"), (f"{passed} + {line}", limit)])
        elif self.chance(0.3):
            line = f"pid * 16 + {line}"
        if self.is_tidy and axis == 0 and self.chance(0.3):
            limit += self.pick([" - 3", " + pid"])
        form = self.pick_tidy(["{0} < {1}"] * 5 + ["{1} > {0}"], ["{0} <= {1}", "{0} >= {1}", "{0} != {1}"])
        return form.format(line, limit)

    def mask(self, shape):
        tests = [self.bound(shape, axis) for axis in range(len(shape)) if self.chance(0.7)]
        if not tests or self.chance(0.1):
            tests.append(self.pick(["pid == 0", "pid != 1"] + [f"{loop.trip} + pid != 1" for loop in self.loops] * 2))
        if len(shape) > 1 and self.chance(0.02 if self.is_tidy else 0.1):
            tests.append(f"{positions(shape, 0)} >= {positions(shape, 1)}")
        if shape and not self.is_tidy and self.chance(0.05):
            tests.append(f"tl.load({self.pointers(shape, I32)}) > -2")
        return self.pick_tidy([" & "] * 9, [" | "]).join(f"({test})" for test in tests)
