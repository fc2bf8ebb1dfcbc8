"""Random arithmetic on a range, to try the analyses of contiguity, divisibility, constancy and bounds."""

from dataclasses import dataclass
from itertools import product

from .tiles import MAX_TRIPS, MOST_PIDS
from .writer import Writer

WIDEST_SPAN = 360  # of coordinates, which keeps addresses within the inputs


@dataclass(frozen=True)
class Index:
    text: str
    low: int
    high: int


def monotone(form, function, a, b):
    corners = [function(x, y) for x, y in product((a.low, a.high), (b.low, b.high))]
    return Index(form.format(a.text, b.text), min(corners), max(corners))


class Indices(Writer):
    def constant(self, choices):
        value = self.pick(choices)
        return Index(self.number([value]), value, value)

    def scalar_index(self, trips):
        if self.chance(0.6):
            return self.constant([0, 1, 2, 3, 4, 8, 16, 16, 17, 32, 48, 64, -1, -4, -16, -32])
        varying = self.pick([Index("pid", 0, MOST_PIDS - 1)] + [Index(trip, 0, MAX_TRIPS - 1) for trip in trips])
        return monotone("({} * {})", int.__mul__, varying, self.constant([1, 2, 4, 8, 16, 16, 32]))

    def divided(self, index):
        # Triton takes what is left of a run of negative numbers to be a run too.
        if index.low < 0 and (self.is_for_triton or ("pid" in index.text and not self.risks("spare-programs", 1))):
            return index
        divisor = self.constant([1, 2, 3, 4, 8, 16, 16, 24, 32, 48] + [-1, -16] * (not self.is_for_triton))
        if self.chance(0.5):
            return monotone("({} // {})", lambda x, y: int(x / y), index, divisor)
        most = abs(divisor.low) - 1
        return Index(f"({index.text} % {divisor.text})", -most * (index.low < 0), most * (index.high > 0))

    def bitwise(self, index):
        if self.chance(0.4):
            form, function = self.pick([("({} >> {})", int.__rshift__), ("({} << {})", int.__lshift__)])
            return monotone(form, function, index, self.constant([0, 1, 2, 4]))
        other = self.constant([1, 3, 4, 7, 8, 15, 16, 31, 48, -4, -16])
        room = 1 << max(abs(bound) for bound in (index.low, index.high, other.low)).bit_length()
        return Index(
            f"({index.text} {self.pick('&|^')} {other.text})", -room * (min(index.low, other.low) < 0), room - 1
        )

    def recast(self, index):
        # Triton takes a run to survive a wrap.
        if self.is_for_triton or self.chance(0.4):
            return Index(f"{index.text}.to(tl.int64)", index.low, index.high)
        type, low, high = self.pick([("int8", -128, 127), ("uint8", 0, 255)])
        return Index(f"({index.text}.to(tl.{type}) + {self.pick([0, 8, 112, 125])}).to(tl.int32)", low, high)

    def index(self, line, extent, depth, trips=()):
        """`line` counts from 0 to `extent`. `trips` are the counters that it may use."""
        if not depth:
            return Index(line, 0, extent - 1)
        index = self.index(line, extent, depth - 1, trips)
        unary = self.pick([self.divided] * 4 + [self.bitwise] * 2 + [self.recast] + [None] * 9)
        if unary:
            return unary(index)
        # Triton takes every element of the sum of two ranges to be as well aligned as the first.
        is_scalar = self.chance(0.7) or self.is_for_triton
        other = self.scalar_index(trips) if is_scalar else self.index(line, extent, self.pick([0, 1, 2]), trips)
        if self.chance(0.12):
            test = f"{line} {self.pick(['<', '<=', '>', '>=', '=='])} {self.scalar_index(trips).text}"
            chosen = f"tl.where({test}, {index.text}, {other.text})"
            return Index(chosen, min(index.low, other.low), max(index.high, other.high))
        if self.chance(0.15):
            return monotone("({} * {})", int.__mul__, index, self.constant([0, 1, 2, 4, 16, -1]))
        forms = [("({} + {})", int.__add__)] * 5 + [("({} - {})", int.__sub__), ("({1} - {0})", int.__rsub__)] * 2
        return monotone(*self.pick([*forms, ("tl.minimum({}, {})", min), ("tl.maximum({}, {})", max)]), index, other)

    def random_coordinates(self, extent):
        while True:
            index = self.index(f"tl.arange(0, {extent})", extent, self.pick([1, 2, 2, 3, 4]))
            shift = -(index.low & -16)
            if index.high + shift < WIDEST_SPAN:
                return f"{index.text} + {shift}"
