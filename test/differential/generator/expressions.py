"""Ways to make a value. Each gives the shape that is asked for, in any type, or None."""

import math
from dataclasses import replace

from .dots import Dots
from .tiles import FP8, FP32, I1, I16, I32, I64, SMALL, TYPES, U8, flat_indices, positions, size

HELPERS = """
@triton.jit
def first_of_largest(a, i, b, j):
    takes_a = (a > b) | ((a == b) & (i < j))
    return tl.where(takes_a, a, b), tl.where(takes_a, i, j)


@triton.jit
def compose(a, b, c, d):
    return a * c, b * c + d


@triton.jit
def last_of_largest(a, i, b, j):
    return tl.maximum(a, b), tl.where(a > b, i, j)


@triton.jit
def last_marked(a, b):
    return tl.where(b > 2, b, tl.where(a > 2, a, b))


@triton.jit
def both(a, b):
    return a & b


@triton.jit
def keep_order():
    pass
"""

FORMS = [
    "{a} + {b}",
    "{b} - {a}",
    "{a} * {b}",
    "tl.maximum({a}, {b})",
    "tl.minimum({a}, {b})",
    "tl.where({a} < {b}, {a}, -{b})",
    "tl.where(({a} == {b}) | ({b} >= 2), {b}, {a})",
    "tl.abs({a}) + {b}",
    "tl.where({a}.to(tl.int1) ^ ({b} > 0), {b}, {a})",
]
INTEGER_FORMS = ["{a} ^ {b}", "~{a} & {b}", "{a} // ({b} & 63 | 1)", "{a} % ({b} & 63 | 1)", "{a} // 4 + {b} % 8"]
INTEGER_FORMS += ["{a} << ({b} & 7)", "{a} >> ({b} & 7)"]

# On four bytes at a time: the code, its constraints, and the type of its results.
MIXING_ASSEMBLY = [
    ("prmt.b32 $0, $1, 0, 0x0123;", "=r,r", U8),
    ("{ .reg .b32 t; mov.b32 t, $2; prmt.b32 $0, t, 0, 0x4243; prmt.b32 $1, t, 0, 0x4041; }", "=r,=r,r", I16),
]
SEPARATE_ASSEMBLY = [
    ("not.b32 $0, $1;", "=r,r", U8),
    ("{ .reg .b32 t; mov.b32 t, $2; prmt.b32 $0, t, 0, 0x4140; prmt.b32 $1, t, 0, 0x4342; }", "=r,=r,r", I16),
]


class Expressions(Dots):
    def literal(self, shape, type, depth):
        if self.chance(0.4):
            return self.define(f"tl.full({shape}, {self.pick([0, 1, 3])}, {type.spelling})", shape, type)
        if shape and self.chance(0.6):
            trips = [loop.trip for loop in self.loops]
            lines = [self.index(positions(shape, axis), extent, 3, trips).text for axis, extent in enumerate(shape)]
            return self.define(f"({' + '.join(lines)}).to(tl.int32)", shape, I32)
        return self.define(f"pid + {flat_indices(shape)}", shape, I32)

    def arithmetic(self, shape, type, depth):
        other_shape = tuple(1 if self.chance(0.2) else extent for extent in shape) if self.chance(0.85) else ()
        a, b = self.value(shape, type, depth), self.value(other_shape, type, depth)
        form = self.pick(FORMS if type.is_float else FORMS + INTEGER_FORMS)
        limit = math.sqrt(type.exact_up_to) if "*" in form else type.exact_up_to / 2
        a, b = self.within(a, limit), self.within(b, limit)
        bound = a.bound * b.bound if "*" in form else a.bound + b.bound
        expression = f"({form.format(a=a.name, b=b.name)}).to({type.spelling})"
        return self.define(expression, shape, type, bound if type.is_float else SMALL)

    def relabel(self, shape, type, depth):
        if not shape:
            return None
        order = self.random_order(shape)
        reshaped = self.pick([(size(shape),), shape[::-1], (1, *shape)])
        forms = [
            (reshaped, f"tl.reshape({{}}, {shape})"),
            (tuple(1 if self.chance(0.5) else extent for extent in shape), f"tl.broadcast_to({{}}, {shape})"),
        ]
        if len(shape) > 1:
            permuted = tuple(shape[order.index(axis)] for axis in range(len(shape)))
            forms += 2 * [(permuted, f"tl.permute({{}}, {tuple(order)})")]
        if size(shape) < self.most_elements:
            halves = f"tl.split(tl.reshape({{}}, {(*shape, 2)}))[{self.pick([0, 1])}]"
            forms.append(((*shape[:-1], 2 * shape[-1]), halves))
        source_shape, form = self.pick(forms)
        source = self.value(source_shape, type, depth)
        if self.chance(0.12):
            return self.define(form.format(f"{source.name} > 1"), shape, I1)
        return self.define(form.format(source.name), shape, type, source.bound)

    def cut(self, shape, type, depth):
        """An index or a slice. The front end expands both, so the result is also compared with a gather's."""
        axis, times = self.random.randint(0, len(shape)), self.pick([2, 2, 4, 16])
        if self.is_for_triton or size(shape) * times > self.most_elements or len(shape) > 3:
            return None
        is_slice = axis < len(shape) and self.chance(0.7)
        count, step = (shape[axis], self.pick([1, 1, 2])) if is_slice else (1, 1)
        start = self.random.randint(0, count * (times - step)) // (unit := self.pick([1, count])) * unit
        before, after = shape[:axis], shape[axis + is_slice :]
        source_shape = (*before, count * times, *after)
        if max(source_shape) > 256:  # so many rows would pass the end of an input
            return None
        source = self.value(source_shape, type, depth)
        index = f"{start}:{start + count * step}:{step}" if is_slice else start
        part = self.define(f"{source.name}[{':, ' * axis}{index}]", shape, type, source.bound)
        kept = (*before, count, *after)
        indices = f"tl.broadcast_to({start} + {positions(kept, axis)} * {step}, {kept})"
        self.expect_equal(
            part,
            self.define(f"tl.gather({source.name}, {indices}, {axis}).reshape({shape})", shape, type, source.bound),
        )
        return part

    def power(self, shape, type, depth):
        if self.is_for_triton:
            return None
        base = self.within(self.value(shape, type, depth), SMALL)
        if not type.is_float:
            return self.define(f"{base.name} ** {self.pick([5, f'({base.name} & 7)'])}", shape, type)
        # So far out, the tangent is exactly the sign.
        return self.define(self.pick([f"{base.name} ** 3", f"tl.tanh({base.name} * 32)"]), shape, type, SMALL**3)

    def interleave(self, shape, type, depth):
        if not shape or shape[-1] == 1:
            return None
        a, b = (self.value((*shape[:-1], shape[-1] // 2), type, depth) for _ in range(2))
        return self.define(f"tl.interleave({a.name}, {b.name})", shape, type, max(a.bound, b.bound))

    def packed_assembly(self, shape, depth):
        """A pack is neighbours wherever a thread loads that many at once. Other values are treated each by itself."""
        if shape[-1] >= 4 and size(shape) >= 128 * self.warps and self.chance(0.7):
            start = self.pick(["pid"] + [loop.trip for loop in self.loops] * 3)
            loaded = f"tl.load({self.input(U8)} + {start} * 16 + {flat_indices(shape)})"
            source = self.define(loaded + self.pick(["", "", " ^ 5"]), shape, U8)
            code, constraints, type = self.pick(MIXING_ASSEMBLY)
        else:
            source, (code, constraints, type) = self.value(shape, U8, depth), self.pick(SEPARATE_ASSEMBLY)
        call = f"tl.inline_asm_elementwise({code!r}, {constraints!r}, [{source.name}], {type.spelling}, True, 4)"
        return self.define(call, shape, type)

    def ordered_reduction(self, source, axis, shape):
        options, name = f"{axis}, {{}}, {len(source.shape) == len(shape)}", self.convert(source, I32).name
        places = f"tl.broadcast_to({positions(source.shape, axis)}, {source.shape})"
        forms = [
            f"tl.reduce(({name} | 1, {name} + {places}), {options.format('compose')})[1]",
            f"tl.reduce(({name} & 3, {places}), {options.format('last_of_largest')})[1]",
            f"tl.reduce(({name} + {places}) % 7, {options.format('last_marked')})",
        ]
        return self.define(self.pick(forms), shape, I32)

    def reduce(self, shape, type, depth):
        axis, extent = self.random.randint(0, len(shape)), self.pick(self.extents)
        if "ordered-reductions" in self.allowed_hazards:  # long enough for a thread to hold several stretches
            extent = max(self.most_elements // size(shape), 1)
        whole, options = (*shape[:axis], extent, *shape[axis:]), axis
        if 1 in shape and self.chance(0.5):
            axis = shape.index(1)
            whole, options = (*shape[:axis], extent, *shape[axis + 1 :]), f"{axis}, keep_dims=True"
        if size(whole) > self.most_elements or len(whole) > 4:
            return None
        if not self.is_for_triton and self.risks("ordered-reductions", 0.8):
            return self.ordered_reduction(self.value(whole, type, depth), axis, shape)
        kind = self.pick(
            ["sum", "sum", "sum", "max", "min", "argmax", "argmin", "pair"]
            + ["xor_sum", "reduce_or", "both"] * (not type.is_float)
        )
        if not shape and kind in ("sum", "max", "min") and self.chance(0.5):
            whole, options = self.random_shape(), None
        source = self.value(whole, type, depth)
        if kind.startswith("arg"):
            return self.define(f"tl.{kind}({source.name}, {options})", shape, I32)
        keeps = len(whole) == len(shape)
        if kind == "both":
            return self.define(f"tl.reduce({source.name} | 3, {axis}, both, {keeps})", shape, type)
        if kind == "pair":
            pairs = f"({source.name}, tl.broadcast_to({positions(whole, axis)}, {whole}))"
            return self.define(f"tl.reduce({pairs}, {axis}, first_of_largest, {keeps})[1]", shape, I32)
        if kind == "sum" and type.is_float:
            terms = size(whole) // size(shape)
            source = source if terms * SMALL <= type.exact_up_to else self.convert(source, FP32)
            source = self.within(source, source.type.exact_up_to / terms)
            source = replace(source, bound=source.bound * terms)
        reduced = f"tl.{kind}({source.name}, {options}).to({source.type.spelling})"
        return self.define(reduced, shape, source.type, source.bound)

    def scan(self, shape, type, depth):
        if not shape:
            return None
        axis, reverse = self.random.randrange(len(shape)), self.chance(0.3)
        if self.chance(0.1):
            return self.define(f"tl.cumprod({self.value(shape, I32, depth).name} | 1, {axis}, {reverse})", shape, I32)
        if self.chance(0.4):
            a, b = self.value(shape, I32, depth), self.value(shape, I32, depth)
            scanned = f"tl.associative_scan(({a.name} | 1, {b.name}), {axis}, compose, reverse={reverse})[1]"
            return self.define(scanned, shape, I32)
        type = type if shape[axis] * SMALL <= type.exact_up_to else self.pick([I32, I64, FP32])
        source = self.within(self.value(shape, type, depth), type.exact_up_to / shape[axis])
        bound = source.bound * shape[axis] if type.is_float else SMALL
        return self.define(
            f"tl.cumsum({source.name}, {axis}, reverse={reverse}).to({type.spelling})", shape, type, bound
        )

    def shuffle(self, shape, type, depth):
        if not shape or size(shape) > 1024:
            return None
        axis = self.random.randrange(len(shape))
        kind = self.pick(["gather", "gather", "flip", "sort", "histogram"])
        if kind == "histogram" and len(shape) == 1:
            values = self.value((self.pick(self.extents),), I32, depth)
            return self.define(f"tl.histogram({values.name} & {shape[0] - 1}, {shape[0]})", shape, I32)
        if kind == "gather":
            extent = self.pick(self.extents) if size(shape) <= 32 else shape[axis]
            source = self.value((*shape[:axis], extent, *shape[axis + 1 :]), type, depth)
            indices = f"({self.value(shape, I32, depth).name} * 5 + {positions(shape, axis)}) & {extent - 1}"
            return self.define(f"tl.gather({source.name}, {indices}, {axis})", shape, type, source.bound)
        source = self.value(shape, self.pick([I32, FP32]) if kind == "sort" else type, depth)
        if shape[axis] == 1 or (kind == "sort" and not (1 < shape[-1] <= 32 and size(shape) <= 128 * self.warps)):
            return source
        form = f"tl.sort({source.name})" if kind == "sort" else f"tl.flip({source.name}, {axis})"
        return self.define(form, shape, source.type, source.bound)

    def value(self, shape, type, depth):
        existing = [variable for variable in self.scope if variable.shape == shape and variable.type not in FP8]
        if existing and self.chance(0.35 if depth > 0 else 0.8):
            return self.convert(self.pick(existing[-6:]), type)
        if shape and self.risks("packed-assembly", 0.25):
            return self.convert(self.packed_assembly(shape, depth - 1), type)
        ways = (
            [self.load] * 5 + [self.load_block, self.literal, self.literal] + [self.load_descriptor] * self.chance(0.4)
        )
        if depth > 0:
            ways += [self.arithmetic] * 7 + [self.relabel, self.reduce, self.dot] * 5
            ways += [self.reduce] * 15 * ("ordered-reductions" in self.allowed_hazards)
            ways += [self.cut, self.cut, self.power]
            ways += [self.interleave, self.scan, self.scan] + [self.shuffle, self.through_memory] * 2
        while True:
            made = self.pick(ways)(shape, type if self.chance(0.7) else self.pick(TYPES), depth - 1)
            if made:
                return self.convert(made, type)
