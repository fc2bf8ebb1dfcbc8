"""Dots: alone, chained as in attention, and summed by loops."""

from dataclasses import dataclass

from .accesses import Accesses
from .tiles import (
    BF16,
    E4M3,
    E5M2,
    E8M0,
    FP8,
    FP16,
    FP32,
    FP64,
    I8,
    I32,
    SMALL,
    U8,
    Type,
    Variable,
    flat_indices,
    positions,
    size,
)

DOT_TYPES = [FP16] * 6 + [BF16, BF16, FP32, FP32, FP32, I8, I8, E4M3, E5M2, FP64]
SUM_TYPES = {I8: I32, FP64: FP64}
FORMATS = {U8: "e2m1", E4M3: "e4m3", E5M2: "e5m2", BF16: "bf16", FP16: "fp16"}
SCALED_PAIRS = [(U8, U8)] * 5 + [(E4M3, E4M3), (E4M3, E5M2), (E5M2, E4M3), (E4M3, U8), (E5M2, U8), (U8, E4M3)]
SCALED_PAIRS += [(BF16, U8), (U8, FP16), (BF16, E5M2)]
MOST_SCALED = 24  # the largest e2m1 number by the largest scale
MOST_DEPTH = 128  # so that a loop's sum of fp8 products fits the 14 bits that an H100 keeps of it


@dataclass
class Sum:
    """A variable that a loop or a branch may only add to."""

    total: Variable
    operands: Type | None  # of the dots that it sums, if it does
    resident: Variable | None  # a left operand that was loaded before
    is_plain: bool = False  # its dots take loads as they are, and nothing else touches it, as a multiplier needs
    is_attention: bool = False  # each trip multiplies the resident by keys, and what it makes of that by values


class Dots(Accesses):
    def can_dot(self, shape):
        return self.has_dots and len(shape) in (2, 3)

    def dot_depth(self, shape, type):
        if not self.is_for_triton and self.chance(0.01 if self.is_tidy else 0.15):
            return self.pick([1, 2, 4, 8])
        least = 32 if type in (I8, *FP8) else 16
        most = max(min(self.most_elements // (size(shape[:-2]) * max(shape[-2:])), MOST_DEPTH), least)
        return min(max(self.pick([least, *self.extents]), least), most)

    def loaded_operand(self, shape, type, depth):
        way = self.pick([self.load] * 7 + [self.load_block, self.load_descriptor, self.load_matrix] * 2)
        if self.chance(0.03):
            way = self.through_memory
        elif f"private_{type.name}" in self.arguments and self.chance(0.5):
            way = self.load_private
        if len(shape) == 2 and self.chance(0.25):
            loaded = way(shape[::-1], type, depth) or self.load(shape[::-1], type)
            return self.define(f"tl.trans({loaded.name})", shape, type)
        return way(shape, type, depth) or self.load(shape, type)

    def served_operand(self, shape, type):
        """As serving kernels have them: with gathered rows, packed two to a byte, or scaled by blocks."""
        axis, trip = self.pick([0, 1]), self.loops[-1].trip if self.loops else 0
        lines, along = positions(shape, 1 - axis), positions(shape, axis)
        kind = self.pick(["gathered", "packed", "scaled"])
        if kind == "gathered":
            rows = f"(tl.load({self.input(U8)} + {lines}) & 15).to(tl.int32)"
            return self.define(f"tl.load({self.input(type)} + {rows} * 512 + {trip} * 16 + {along})", shape, type)
        if kind == "packed":
            codes = f"tl.load({self.input(U8)} + {lines} % 32 * 256 + {trip} * 16 + {along} // 2) >> {along} % 2 * 4"
            return self.convert(self.define(f"({codes} & 7).to(tl.float32) - 4", shape, FP32), type)
        scales = f"tl.load({self.input(self.pick([FP16, FP32]))} + {lines} * 3 + {trip} + {along} // 16)"
        tile = self.loaded_operand(shape, type, 0)
        scaled = self.define(f"{tile.name}.to(tl.float32) * tl.where({scales} < 0, -1.0, 1.0)", shape, FP32)
        return self.convert(scaled, type)

    def dot_operand(self, shape, type, depth):
        if len(shape) == 2 and self.chance(0.15):
            return self.served_operand(shape, type)
        existing = [variable for variable in self.scope if (variable.shape, variable.type) == (shape, type)]
        if existing and self.chance(0.2):
            return self.within(self.pick(existing), SMALL)
        if self.chance(0.9 if self.is_tidy else 0.6):
            return self.loaded_operand(shape, type, 0)
        if self.chance(0.3):
            narrow = self.loaded_operand(shape, self.pick([I8, FP16] + [E4M3] * (type not in (I8, FP64))), 0)
            return self.convert(narrow, type)
        return self.convert(self.within(self.value(shape, FP32 if type in FP8 else type, depth), SMALL), type)

    def dot_call(self, left, columns, depth):
        """A call with {} in place of its accumulator, and a bound on the product."""
        type, inner = left.type, left.shape[-1]
        right = self.dot_operand((*left.shape[:-2], inner, columns), type, depth)
        options = f", out_dtype={SUM_TYPES[type].spelling}" if type in SUM_TYPES else ""
        if type == FP32:
            options = self.pick(["", "", "", ", input_precision='ieee'", ", input_precision='tf32x3'"])
            # Without tensor cores, each thread's share of the products is written out in full.
            options = "" if "ieee" in options and size(left.shape) * columns > 8192 * self.warps else options
        elif type in FP8:
            options = self.pick(["", f", max_num_imprecise_acc={min(inner, 32)}"])
        return f"tl.dot({left.name}, {right.name}{{}}{options})", SMALL * SMALL * inner

    def scales(self, shape, group):
        """Each is 2 or 4, which makes every e2m1 number whole."""
        if group == 32 and self.chance(0.6):  # unmasked, since the byte zero is 2 ** -127
            return self.define(f"tl.load({self.moving_pointers(shape, E8M0)})", shape, U8).name
        bits = self.loaded_operand(shape, U8, 0).name
        if group == 16:
            return self.define(f"({bits} & 8 | 64).to(tl.uint8).to(tl.float8e4nv, bitcast=True)", shape, E4M3).name
        return self.define(f"({bits} & 1 | 128).to(tl.uint8)", shape, U8).name

    def scaled_operand(self, lines, inner, type, group, is_right):
        """The operand's three arguments of a dot_scaled."""
        stored = inner // 2 if type == U8 else inner
        shape = (*lines[:-1], stored, lines[-1]) if is_right else (*lines, stored)
        tile = (self.loaded_operand if type == U8 else self.dot_operand)(shape, type, 0).name
        if type in (BF16, FP16) or self.chance(0.1):
            return f"{tile}{' & 0xEE' * (type == U8)}, None, '{FORMATS[type]}'"  # even codes are whole numbers
        return f"{tile}, {self.scales((*lines, inner // group), group)}, '{FORMATS[type]}'"

    def scaled_dot_call(self, shape):
        """As dot_call, for a dot_scaled."""
        left, right = self.pick(SCALED_PAIRS)
        group = 16 if left == right == U8 and not self.is_for_triton and self.chance(0.4) else 32
        inner = self.pick([32, 64, 64, 128, 128] if size(shape[:-2]) * max(shape[-2:]) <= 32 * self.warps else [64])
        rows = self.scaled_operand(shape[:-1], inner, left, group, False)
        columns = self.scaled_operand((*shape[:-2], shape[-1]), inner, right, group, True)
        return f"tl.dot_scaled({rows}, {columns}{{}})", MOST_SCALED * MOST_SCALED * inner

    def can_scale(self, shape):
        fits = size(shape[:-2]) * max(shape[-2:]) <= 64 * self.warps
        return self.has_scaled_dots and fits and not (self.is_for_triton and (len(shape) > 2 or min(shape) < 16))

    def left_operand(self, shape, type, depth):
        return self.dot_operand((*shape[:-1], self.dot_depth(shape, type)), type, depth)

    def dot_of_equals(self, shape):
        """Equal values may get one register, which a dot of several instructions must not overwrite early."""
        type, sum_type = self.pick([(FP32, FP32)] * 5 + [(FP16, FP16), (FP16, FP32), (I8, I32)])
        if shape[-1] >= 32 and size(shape[:-2]) * shape[-1] ** 2 <= self.most_elements and self.chance(0.3):
            left = self.dot_operand(shape, type, 1)
            start = f"{left.name}.to({sum_type.spelling})"
        else:
            fill = self.pick(["1", "2", "pid % 3"])
            left_shape = (*shape[:-1], max(self.dot_depth(shape, type), 32))
            left = self.define(f"tl.full({left_shape}, {fill}, {type.spelling})", left_shape, type)
            start = f"tl.full({shape}, {fill}, {sum_type.spelling})"
        right_shape = (*shape[:-2], left.shape[-1], shape[-1])
        if right_shape == left.shape and self.chance(0.3):
            right = left
        elif len(shape) == 2 and self.chance(0.6):  # K runs along memory, so the operands keep their sides
            rows = f"tl.load({self.input(type)} + {flat_indices(right_shape, (0, 1))})"
            right = self.define(rows, right_shape, type)
        else:
            right = self.dot_operand(right_shape, type, 0)
        bound = SMALL * SMALL * left.shape[-1] + SMALL
        if bound > sum_type.exact_up_to:
            return None
        call = f"tl.dot({left.name}, {right.name}{{}}, out_dtype={sum_type.spelling})"
        return self.define(
            self.pick([call.format(f", {start}"), f"{call.format('')} + {start}"]), shape, sum_type, bound
        )

    def dot(self, shape, type, depth):
        if not self.can_dot(shape):
            return None
        if self.risks("equal-operands", 0.6):
            return self.dot_of_equals(shape)
        if self.can_scale(shape) and self.chance(0.7):
            call, bound = self.scaled_dot_call(shape)
            return self.define(call.format(""), shape, FP32, bound)
        type = self.pick(DOT_TYPES)
        call, bound = self.dot_call(self.left_operand(shape, type, depth), shape[-1], depth)
        sum_type = SUM_TYPES.get(type, FP32)
        if type == FP16 and self.chance(0.15):
            return self.define(call.format(", out_dtype=tl.float16"), shape, FP16, bound)
        if type not in FP8 and self.chance(0.4):
            start = self.within(self.value(shape, sum_type, depth), 2**20)
            return self.define(call.format(f", {start.name}"), shape, sum_type, bound + start.bound)
        return self.define(call.format(""), shape, sum_type, bound)

    def sum_shape(self):
        if not self.is_tidy:
            return self.random_shape()
        if self.is_large and self.programs < 10:
            return self.pick([(128, 256), (256, 128), (128, 64), (128, 64), (128, 32)])
        rows = self.pick([16 * self.warps] * 4 + [64, 128] + [128] * 8 * self.has_scaled_dots)
        return rows, min(max(self.most_elements // rows, 16), self.pick([*self.extents, 256]))

    def strip(self, shape):
        """Whole rows, further on in each trip."""
        trip = self.loops[-1].trip if self.loops else "pid % 4"
        return self.define(f"tl.load({self.input(FP16)} + {trip} * 128 + {flat_indices(shape, (1, 0))})", shape, FP16)

    def new_attention(self):
        depth, columns = self.pick([(128, 128)] * 3 + [(64, 128), (64, 64)])
        query = self.strip((128, depth))
        return Sum(
            self.define(f"tl.zeros((128, {columns}), tl.float32)", (128, columns), FP32, 2**22),
            FP16,
            query,
            is_attention=True,
        )

    def attend(self, sum):
        total, (rows, depth), keys = sum.total, sum.resident.shape, self.pick([32, 64, 128])
        call = f"tl.dot({sum.resident.name}, tl.trans({self.strip((keys, depth)).name}))"
        scores = self.define(call, (rows, keys), FP32, SMALL * SMALL * depth)
        if self.chance(0.6):
            self.emit(f"{total.name} *= tl.where(tl.max({scores.name}, 1, keep_dims=True) > 20, 1.0, -1.0)")
        weights = self.convert(self.within(scores, SMALL), FP16)
        self.emit(f"{total.name} = tl.dot({weights.name}, {self.strip((keys, total.shape[1])).name}, {total.name})")

    def new_sum(self):
        if self.is_large and self.programs < 10 and self.chance(0.55):
            return self.new_attention()
        shape = self.sum_shape()
        operands = self.pick(DOT_TYPES) if self.can_dot(shape) and self.chance(0.95 if self.is_tidy else 0.8) else None
        operands = FP16 if self.is_large and self.chance(0.7) else operands
        type = SUM_TYPES.get(operands, FP32)
        if operands and self.chance(0.06):  # no prefetch may overtake this store
            self.store_private(self.load(self.random_shape(), operands))
        resident = (
            self.left_operand(shape, operands, 1) if operands and self.chance(0.6 if self.is_large else 0.3) else None
        )
        total = self.define(f"tl.zeros({shape}, {type.spelling})", shape, type, 2**22)
        return Sum(total, operands, resident, self.is_tidy and self.chance(0.25))

    def twin_of(self, sum):
        total = sum.total
        start = self.define(f"tl.full({total.shape}, 1, {total.type.spelling})", total.shape, total.type, total.bound)
        return Sum(start, sum.operands, sum.resident)

    def add_plain_product(self, sum):
        total, type = sum.total, sum.operands
        inner = self.dot_depth(total.shape, type)
        load = self.load_matrix if len(total.shape) == 2 and self.chance(0.4) else self.loaded_operand
        left = load((*total.shape[:-1], inner), type, 0)
        right = load((*total.shape[:-2], inner, total.shape[-1]), type, 0)
        self.emit(f"{total.name} = tl.dot({left.name}, {right.name}, {total.name}, out_dtype={total.type.spelling})")

    def attention_weights(self, query, shape):
        keys = self.dot_depth(shape, query.type)
        call, bound = self.dot_call(query, keys, 1)
        scores = self.define(call.format(""), (*shape[:-1], keys), SUM_TYPES.get(query.type, FP32), bound)
        if self.chance(0.5):
            lowered = f"{scores.name} - tl.max({scores.name}, {len(shape) - 1}, keep_dims=True)"
            scores = self.define(lowered, scores.shape, scores.type, 2 * bound)
        return self.convert(self.within(scores, SMALL), query.type)

    def summed_dot_call(self, sum):
        shape = sum.total.shape
        if sum.total.type == FP32 and self.can_scale(shape) and self.chance(0.85):
            return self.scaled_dot_call(shape)
        left = sum.resident or self.left_operand(shape, sum.operands, 1)
        if self.chance(0.6 if sum.resident else 0.1):
            left = self.attention_weights(left, shape)
        return self.dot_call(left, shape[-1], 1)

    def condition(self):
        tests = [
            lambda: "pid == 0",
            lambda: f"{self.number([0, 1, 5])} > 1",
            lambda: f"{self.value((), I32, 1).name} > 0",
        ]
        return self.pick(tests + [lambda: f"{self.pick(self.loops).trip} % 2 == 1"] * 3 * len(self.loops))()

    def add_to(self, sum):
        total = sum.total
        if not sum.operands:
            self.emit(f"{total.name} += {self.within(self.value(total.shape, FP32, 2), 2**16).name}")
            return
        if sum.is_attention:
            self.attend(sum)
            return
        if sum.is_plain:
            for _ in range(1 + self.chance(0.15)):
                self.add_plain_product(sum)
            return
        call, _ = self.summed_dot_call(sum)
        # A dot that sums in place must leave the earlier value to those who still need it.
        earlier = self.define(total.name, total.shape, total.type, total.bound) if self.chance(0.08) else None
        if self.is_large and self.chance(0.3):  # work for one warpgroup to do during the other's turn
            self.emit(f"{total.name} = {total.name} * (pid % 2 * 2 - 1)")
        elif self.chance(0.2):
            scale = self.value((*total.shape[:-1], 1), I32, 1)
            self.emit(f"{total.name} = {total.name} * ({scale.name} & 1).to({total.type.spelling})")
        accumulated = f"{total.name} = {call.format(', ' + total.name)}"
        guard = f"if {self.condition()}: " if self.chance(0.08) else ""
        self.emit(guard + self.pick([accumulated, f"{total.name} += {call.format('')}"]))
        if earlier:
            self.store(earlier)
