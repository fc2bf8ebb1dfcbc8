"""Seeded random kernels whose every result is exact, so that any difference between two devices is a fault.

Floats only ever hold whole numbers, and each variable carries a bound on its magnitude. Before a sum could outgrow
its type's digits, an operand is reduced modulo 5. So no order of summation, fusion or tf32 rounding changes a value.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Type:
    name: str
    spelling: str
    exact_up_to: float = math.inf

    @property
    def is_float(self):
        return self.exact_up_to != math.inf


I8, U8, I16 = Type("i8", "tl.int8"), Type("u8", "tl.uint8"), Type("i16", "tl.int16")
I32, U32, I64 = Type("i32", "tl.int32"), Type("u32", "tl.uint32"), Type("i64", "tl.int64")
FP16, BF16 = Type("fp16", "tl.float16", 2048), Type("bf16", "tl.bfloat16", 256)
FP32, FP64 = Type("fp32", "tl.float32", 2**24), Type("fp64", "tl.float64", 2**30)
E4M3, E5M2 = Type("fp8e4nv", "tl.float8e4nv", 16), Type("fp8e5", "tl.float8e5", 8)
TYPES = [I8, U8, I16, I32, I32, I32, U32, I64, FP16, FP16, BF16, FP32, FP32, FP32, FP64]
DOT_TYPES = [FP16, FP16, FP16, BF16, FP32, FP32, I8, E4M3, E5M2, FP64]

SMALL = 4  # the bound of inputs, and of what is reduced modulo 5
MAX_ELEMENTS = 8192
MAX_TRIPS = 5
INPUT_SIZE = 80_000
PRIVATE_SIZE = 2 * MAX_ELEMENTS

HELPERS = """
@triton.jit
def first_of_largest(a, i, b, j):
    takes_a = (a > b) | ((a == b) & (i < j))
    return tl.where(takes_a, a, b), tl.where(takes_a, i, j)


@triton.jit
def compose(a, b, c, d):
    return a * c, b * c + d
"""


@dataclass(frozen=True)
class Variable:
    name: str
    shape: Shape
    type: Type
    bound: float = SMALL  # of floats


@dataclass
class Loop:
    trip: str  # counts from 0
    before: list[str] = field(default_factory=list)  # lines that may use nothing of the body
    end: list[str] = field(default_factory=list)


def size(shape):
    return math.prod(shape)


def along(expression, axis, rank):
    """A line of values, laid along one axis of a tile."""
    return (
        expression if rank == 1 else f"({expression})[{', '.join(':' if i == axis else 'None' for i in range(rank))}]"
    )


def flat_indices(shape, order=None):
    terms, stride = [], 1
    for axis in order or reversed(range(len(shape))):
        terms.append(f"{along(f'tl.arange(0, {shape[axis]})', axis, len(shape))} * {stride}")
        stride *= shape[axis]
    return " + ".join(reversed(terms)) or "0"


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines: list[str] = []
        self.indent = 1
        self.scope: list[Variable] = []
        self.loops: list[Loop] = []
        self.names = 0
        self.arguments: dict[str, str | int] = {}
        self.written: dict[Type, int] = {}
        self.programs = self.pick([2, 2, 5])
        # Tidy kernels are aligned matrix products, the only ones to get tensor maps and producer warps.
        self.is_tidy = self.chance(0.25)
        self.has_dots = self.is_tidy or self.chance(0.5)
        choices = [16, 32, 32, 64, 64, 128] if self.has_dots else [1, 2, 4, 8, 16, 32, 64, 128, 256]
        self.extents = [self.pick([32, 64, 64, 64, 128] if self.is_tidy else choices) for _ in range(3)]

    def pick(self, choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def pick_tidy(self, tidy, others):
        return self.pick(tidy if self.is_tidy and self.chance(0.97) else tidy + others)

    def emit(self, line):
        self.lines.append("    " * self.indent + line)

    def new_name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def define(self, expression, shape, type, bound=SMALL):
        variable = Variable(self.new_name("v"), shape, type, bound)
        self.emit(f"{variable.name} = {expression}")
        self.scope.append(variable)
        return variable

    def number(self, tidy, others=()):
        """A literal, or a parameter with that value."""
        value = self.pick_tidy(tidy, list(others))
        if self.chance(0.4):
            return str(value)
        name = f"n{value}".replace("-", "_")
        self.arguments[name] = value
        return name

    def input(self, type):
        self.arguments[f"in_{type.name}"] = (
            f"randint({type.name},{0 if type in (U8, U32) else -SMALL},{SMALL + 1},{INPUT_SIZE})"
        )
        return f"in_{type.name}"

    def random_shape(self):
        while True:
            shape = tuple(self.pick(self.extents) for _ in range(self.pick_tidy([2, 2, 2, 2], [1, 3])))
            if size(shape) <= MAX_ELEMENTS:
                return shape

    # Keeping values exact.

    def within(self, variable, limit):
        if not variable.type.is_float or variable.bound <= limit:
            return variable
        return self.define(
            f"({variable.name}.to(tl.int32) % 5).to({variable.type.spelling})", variable.shape, variable.type
        )

    def convert(self, variable, type):
        if variable.type == type:
            return variable
        name, bound = variable.name, variable.bound
        if variable.type.is_float and not type.is_float:
            name = f"{name}.to(tl.int32)"
        elif type.is_float and (not variable.type.is_float or bound > type.exact_up_to):
            name, bound = f"({name}.to(tl.int32) % 5)", SMALL
        if type in (E4M3, E5M2):
            name = f"{name}.to(tl.float32)"
        return self.define(f"{name}.to({type.spelling})", variable.shape, type, bound)

    # Addresses.

    def coordinates(self, extent):
        line = f"tl.arange(0, {extent})"
        if self.chance(0.97 if self.is_tidy else 0.7):
            return self.pick([line, line, f"pid * 16 + {line}"])
        return self.pick(
            [
                lambda: f"(pid * 16 + {line}) % {self.number([16, 48, 64, 100])}",
                lambda: f"({self.number([-32, -16, 0, 16, 3])} + {line}) % 32 + 32",
                lambda: f"{extent - 1} - {line}",
                lambda: f"{line} // {self.pick([2, 3, 16])}",
                lambda: f"tl.load({self.input(I32)} + {line}) + {SMALL}",
                lambda: f"tl.minimum({line}, {self.number([5, 16, 31])})",
                lambda: f"{line}.to(tl.int64)",
            ]
        )()

    def pointers(self, shape, type):
        axes = list(reversed(range(len(shape))))
        if self.chance(0.3):
            self.random.shuffle(axes)
        terms, stride = [], 1
        for axis in axes:
            step = self.number([stride]) if stride > 1 or self.chance(0.2) else "1"
            terms.append(
                f"{along(self.coordinates(shape[axis]), axis, len(shape))} * {step}"
                if len(shape) > 1
                else self.coordinates(shape[axis])
            )
            stride = min(stride * shape[axis] + self.pick_tidy([0, 0, 0, 0, 16, 16], [4, 1]), 144)
        start = self.pick(["0", "0", "pid * 256", self.number([0, 16, 16, 32], [2, 3])])
        return " + ".join([self.input(type), start, *(f"({term})" for term in reversed(terms))])

    def moving_pointers(self, shape, type):
        pointers = self.pointers(shape, type)
        if not self.loops or self.chance(0.1):
            return pointers
        loop, step = self.loops[-1], self.number([16, 64, 64, 512, 512], [1])
        if self.chance(0.5):
            return f"{pointers} + {loop.trip} * {step}"
        name = self.new_name("p")
        loop.before.append(f"{name} = {pointers}")
        loop.end.append(f"{name} += {step}")
        return name

    def mask(self, shape):
        tests = []
        for axis, extent in enumerate(shape):
            if self.chance(0.7):
                limit = self.number([16, 16, 32, 48, extent], [extent - 1, 5, 1])
                if self.loops and self.chance(0.5):
                    limit = f"{self.number([48, 96, 160], [100])} - {self.loops[-1].trip} * {extent}"
                predicate = self.pick_tidy(["<"] * 4, ["<=", ">=", "!="])
                tests.append(f"({along(f'tl.arange(0, {extent})', axis, len(shape))} {predicate} {limit})")
        return " & ".join(tests) or "pid == 0"

    # Ways to make a value. Each gives the shape that is asked for, or None, in any type.

    def load(self, shape, type, depth=0):
        options = (
            ""
            if self.chance(0.5)
            else f", mask={self.mask(shape)}"
            + self.pick_tidy(["", ", other=0", ", other=0"], [", other=2"]) * (type not in (E4M3, E5M2))
        )
        return self.define(f"tl.load({self.moving_pointers(shape, type)}{options})", shape, type)

    def load_block(self, shape, type, depth=0):
        if len(shape) != 2:
            return None
        rows, columns = self.number([shape[0], 27, 200]), self.number([shape[1], 48, 144], [40])
        pitch = self.number([144, 160])
        moves = f"{self.loops[-1].trip} * 16" if self.loops else "0"
        at = self.pick([f"{moves}, 0", f"pid * 16, {moves}"])
        if shape[0] > 128:
            return None
        if shape[1] >= 16 and self.chance(0.4):
            descriptor = (
                f"tl.make_tensor_descriptor({self.input(type)}, [{rows}, {columns}], [{pitch}, 1], {list(shape)})"
            )
            return self.define(f"{descriptor}.load([{at}])", shape, type)
        block = f"tl.make_block_ptr({self.input(type)}, ({rows}, {columns}), ({pitch}, 1), ({at}), {shape}, (1, 0))"
        return self.define(f"tl.load({block}, boundary_check=(0, 1), padding_option='zero')", shape, type)

    def literal(self, shape, type, depth):
        if self.chance(0.5):
            return self.define(f"tl.full({shape}, {self.pick([0, 1, 3])}, {type.spelling})", shape, type)
        return self.define(f"pid + {flat_indices(shape)}", shape, I32)

    def arithmetic(self, shape, type, depth):
        other_shape = tuple(1 if self.chance(0.2) else extent for extent in shape) if self.chance(0.85) else ()
        a, b = self.value(shape, type, depth), self.value(other_shape, type, depth)
        forms = [
            "{a} + {b}",
            "{b} - {a}",
            "{a} * {b}",
            "tl.maximum({a}, {b})",
            "tl.where({a} < {b}, {a}, -{b})",
            "tl.abs({a}) + {b}",
        ]
        if not type.is_float:
            forms += [
                "{a} ^ {b}",
                "{a} & {b}",
                "{a} // ({b} | 1)",
                "{a} % ({b} | 1)",
                "{a} << ({b} & 7)",
                "{a} >> ({b} & 7)",
            ]
        form = self.pick(forms)
        limit = math.sqrt(type.exact_up_to) if "*" in form else type.exact_up_to / 2
        a, b = self.within(a, limit), self.within(b, limit)
        bound = a.bound * b.bound if "*" in form else a.bound + b.bound
        return self.define(
            f"({form.format(a=a.name, b=b.name)}).to({type.spelling})", shape, type, bound if type.is_float else SMALL
        )

    def relabel(self, shape, type, depth):
        if not shape:
            return None
        order = self.random.sample(range(len(shape)), len(shape))
        reshaped = self.pick([(size(shape),), shape[::-1], (1, *shape)])
        forms = [
            (reshaped, f"tl.reshape({{0}}, {shape})"),
            (tuple(1 if self.chance(0.5) else extent for extent in shape), f"tl.broadcast_to({{0}}, {shape})"),
        ]
        if len(shape) > 1:
            forms += 2 * [
                (tuple(shape[order.index(i)] for i in range(len(shape))), f"tl.permute({{0}}, {tuple(order)})")
            ]
        if size(shape) < MAX_ELEMENTS:
            forms.append(
                ((*shape[:-1], 2 * shape[-1]), f"tl.split(tl.reshape({{0}}, {(*shape, 2)}))[{self.pick([0, 1])}]")
            )
        source_shape, form = self.pick(forms)
        source = self.value(source_shape, type, depth)
        return self.define(form.format(source.name), shape, type, source.bound)

    def interleave(self, shape, type, depth):
        if not shape or shape[-1] == 1:
            return None
        a, b = (self.value((*shape[:-1], shape[-1] // 2), type, depth) for _ in range(2))
        return self.define(f"tl.interleave({a.name}, {b.name})", shape, type, max(a.bound, b.bound))

    def reduce(self, shape, type, depth):
        axis, extent = self.random.randint(0, len(shape)), self.pick(self.extents)
        whole = (*shape[:axis], extent, *shape[axis:])
        if size(whole) > MAX_ELEMENTS or len(whole) > 4:
            return None
        source, kind = self.value(whole, type, depth), self.pick(["sum", "sum", "max", "min", "argmax", "pair"])
        if kind == "argmax":
            return self.define(f"tl.argmax({source.name}, {axis})", shape, I32)
        if kind == "pair":
            indices = f"tl.broadcast_to({along(f'tl.arange(0, {extent})', axis, len(whole))}, {whole})"
            return self.define(f"tl.reduce(({source.name}, {indices}), {axis}, first_of_largest)[1]", shape, I32)
        if kind == "sum" and type.is_float:
            source = self.within(self.convert(source, FP32), FP32.exact_up_to / extent)
            source = replace(source, bound=source.bound * extent)
        return self.define(
            f"tl.{kind}({source.name}, {axis}).to({source.type.spelling})", shape, source.type, source.bound
        )

    def scan(self, shape, type, depth):
        if not shape:
            return None
        axis, reverse = self.random.randrange(len(shape)), self.chance(0.3)
        if self.chance(0.4):
            a, b = self.value(shape, I32, depth), self.value(shape, I32, depth)
            return self.define(
                f"tl.associative_scan(({a.name} | 1, {b.name}), {axis}, compose, reverse={reverse})[1]", shape, I32
            )
        type = self.pick([I32, I64, FP32])
        source = self.within(self.value(shape, type, depth), FP32.exact_up_to / shape[axis])
        bound = source.bound * shape[axis] if type.is_float else SMALL
        return self.define(f"tl.cumsum({source.name}, {axis}, reverse={reverse})", shape, type, bound)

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
            indices = self.value(shape, I32, depth)
            return self.define(
                f"tl.gather({source.name}, {indices.name} & {extent - 1}, {axis})", shape, type, source.bound
            )
        source = self.value(shape, self.pick([I32, FP32]) if kind == "sort" else type, depth)
        if shape[axis] == 1 or (kind == "sort" and not 1 < shape[-1] <= 32):
            return source
        form = f"tl.sort({source.name})" if kind == "sort" else f"tl.flip({source.name}, {axis})"
        return self.define(form, shape, source.type, source.bound)

    def dot_operand(self, shape, type, depth):
        existing = [variable for variable in self.scope if (variable.shape, variable.type) == (shape, type)]
        if existing and self.chance(0.3):
            return self.within(self.pick(existing), SMALL)
        if self.chance(0.85 if self.is_tidy else 0.6):
            load = self.pick([self.load, self.load, self.load_block])
            if len(shape) == 2 and self.chance(0.25):
                return self.define(
                    f"tl.trans({(load(shape[::-1], type) or self.load(shape[::-1], type)).name})", shape, type
                )
            return load(shape, type) or self.load(shape, type)
        wide = FP32 if type in (E4M3, E5M2) else type
        return self.convert(self.within(self.value(shape, wide, depth), SMALL), type)

    def dot_call(self, shape, type, depth):
        """The start of a call that lacks its accumulator, and a bound on the product."""
        inner = self.pick(
            [extent for extent in [32, *self.extents] if extent >= (32 if type in (I8, E4M3, E5M2) else 16)]
        )
        inner = min(inner, max(MAX_ELEMENTS // (size(shape[:-2]) * max(shape[-2:])), 32))
        a, b = (
            self.dot_operand((*shape[:-1], inner), type, depth),
            self.dot_operand((*shape[:-2], inner, shape[-1]), type, depth),
        )
        precision = (
            self.pick(["", "", ", input_precision='ieee'", ", input_precision='tf32x3'"]) if type == FP32 else ""
        )
        return f"tl.dot({a.name}, {b.name}{{}}{precision})", SMALL * SMALL * inner

    def can_dot(self, shape):
        return self.has_dots and len(shape) in (2, 3) and min(shape[-2:]) >= 16

    def dot(self, shape, type, depth):
        if not self.can_dot(shape):
            return None
        type = self.pick(DOT_TYPES)
        call, bound = self.dot_call(shape, type, depth)
        sum_type = {I8: I32, FP64: FP64}.get(type, FP32)
        if type not in (E4M3, E5M2) and self.chance(0.4):
            start = self.within(self.value(shape, sum_type, depth), 2**20)
            accumulator = f", {start.name}" + (f", out_dtype={sum_type.spelling}" if sum_type != FP32 else "")
            return self.define(call.format(accumulator), shape, sum_type, bound + start.bound)
        return self.define(call.format(""), shape, sum_type, bound)

    def through_memory(self, shape, type, depth):
        """Writes a tile to the program's own memory, and reads it in another order."""
        if not shape:
            return None
        value = self.value(shape, I32, depth)
        self.arguments["private"] = f"zeros(i32,{self.programs * PRIVATE_SIZE})"
        start = f"private + pid * {PRIVATE_SIZE}"
        written = f"{start} + {flat_indices(shape)}"
        if self.chance(0.3):
            return self.define(
                f"tl.atomic_{self.pick(['add', 'max', 'xor', 'xchg'])}({written}, {value.name})", shape, I32
            )
        self.emit(f"tl.store({written}, {value.name})")
        order = self.random.sample(range(len(shape)), len(shape))
        return self.define(f"tl.load({start} + {self.pick([0, 0, 1, 64])} + {flat_indices(shape, order)})", shape, I32)

    def value(self, shape, type, depth):
        existing = [
            variable for variable in self.scope if variable.shape == shape and variable.type not in (E4M3, E5M2)
        ]
        if existing and self.chance(0.35 if depth else 0.8):
            return self.convert(self.pick(existing[-6:]), type)
        ways: list[Callable] = [self.load] * 4 + [self.load_block, self.literal]
        if depth:
            ways += [self.arithmetic] * 7 + [self.relabel, self.reduce] * 4 + [self.dot] * 5
            ways += [self.interleave, self.scan, self.scan, self.shuffle, self.through_memory]
        while True:
            made = self.pick(ways)(shape, type if self.chance(0.7) else self.pick(TYPES), depth - 1)
            if made:
                return self.convert(made, type)

    # Statements.

    def store(self, variable):
        type, shape = variable.type, variable.shape
        if self.chance(0.1):
            self.arguments["totals"] = f"zeros(i32,{MAX_ELEMENTS})"
            cells = f"totals + ({flat_indices(shape)}) % {self.pick([7, 64, MAX_ELEMENTS])}"
            self.emit(f"tl.atomic_add({cells}, {self.convert(variable, I32).name})")
            return
        start = self.written.get(type, 0) + self.pick([0, 0, 0, 0, 1])
        self.written[type] = start + self.programs * size(shape) + 15 & -16
        order = self.random.sample(range(len(shape)), len(shape)) if self.chance(0.3) else None
        mask = f", mask={self.mask(shape)}" if self.chance(0.3) else ""
        pointers = f"out_{type.name} + {start} + pid * {size(shape)} + {flat_indices(shape, order)}"
        self.emit(f"tl.store({pointers}, {variable.name}{mask})")

    def carried_variables(self):
        """Each may be assigned anything within its bound. The second list holds sums, which may only be added to."""
        plain = []
        for _ in range(self.random.randint(0, 2)):
            start = self.within(self.value(self.random_shape() if self.chance(0.85) else (), self.pick(TYPES), 1), 64)
            plain.append(self.define(start.name, start.shape, start.type, 64))
        shape = self.random_shape()
        return plain, [self.define(f"tl.zeros({shape}, tl.float32)", shape, FP32, 2**22)] if not plain or self.chance(
            0.6
        ) else []

    def add_to(self, total):
        if self.can_dot(total.shape) and self.chance(0.85):
            call, _ = self.dot_call(total.shape, self.pick([FP16, FP16, BF16, FP32]), 2)
            if self.chance(0.2):
                scale = self.value((*total.shape[:-1], 1), I32, 1)
                self.emit(f"{total.name} = {total.name} * ({scale.name} & 1).to(tl.float32)")
            self.emit(
                self.pick([f"{total.name} = {call.format(', ' + total.name)}", f"{total.name} += {call.format('')}"])
            )
        else:
            self.emit(f"{total.name} += {self.within(self.value(total.shape, FP32, 2), 2**16).name}")

    def block(self, plain, sums, loop=None):
        outer = len(self.scope)
        self.indent += 1
        self.emit("pass")
        if self.chance(0.35):
            self.statement()
        for total in sums:
            self.add_to(total)
        # What comes last can use the operands of the dots above.
        if self.chance(0.2):
            self.statement()
        for variable in plain:
            if self.chance(0.85):
                self.emit(f"{variable.name} = {self.within(self.value(variable.shape, variable.type, 2), 64).name}")
        for line in loop.end if loop else []:
            self.emit(line)
        self.indent -= 1
        del self.scope[outer:]

    def branch(self, plain, sums):
        tests = ["pid == 0", f"{self.number([0, 1, 5])} > 1", f"{self.value((), I32, 1).name} > 0"]
        self.emit(f"if {self.pick(tests + [f'{loop.trip} % 2 == 1' for loop in self.loops] * 3)}:")
        self.block(plain, sums)
        if self.chance(0.6):
            self.emit("else:")
            self.block(plain, sums)

    def loop(self, plain, sums):
        counter, start = self.new_name("k"), len(self.lines)
        trips = self.number([0, 1, 2, 3, 3, 4, MAX_TRIPS - 1]) + self.pick(["", "", " + pid % 2"])
        stages = self.pick(["", "", "", ", num_stages=2", ", num_stages=4"])
        header, loop = self.pick(
            [
                (f"for {counter} in tl.range(0, {trips}{stages}):", Loop(counter)),
                (f"for {counter} in tl.range(0, {trips}{stages}):", Loop(counter)),
                (f"for {counter} in tl.range(0, ({trips}) * 32 - 3, 32{stages}):", Loop(f"({counter} // 32)")),
                (f"for {counter} in range({trips} - 1, -1, -1):", Loop(counter)),
                (f"while {counter} < {trips}:", Loop(counter, [f"{counter} = 0"], [f"{counter} += 1"])),
            ]
        )
        self.emit(header)
        self.loops.append(loop)
        self.block(plain, sums, loop)
        self.loops.pop()
        self.lines[start:start] = ["    " * self.indent + line for line in loop.before]

    def statement(self):
        if self.indent > 2 or self.chance(0.1 if self.is_tidy else 0.45):
            self.store(self.value(self.random_shape(), self.pick(TYPES), 3))
            return
        plain, sums = self.carried_variables()
        (self.loop if self.chance(0.75) else self.branch)(plain, sums)
        for variable in plain + sums:
            self.store(variable if self.chance(0.7) else self.value(variable.shape, self.pick(TYPES), 2))

    def kernel(self):
        self.emit("pid = tl.program_id(0)")
        for _ in range(self.random.randint(1, 2)):
            self.statement()
        self.arguments |= {f"out_{type.name}": f"full({type.name},77,{count})" for type, count in self.written.items()}
        warps, stages = self.pick_tidy([4, 4, 4, 8, 8], [1, 2, 16]), self.pick_tidy([2, 3, 3, 4], [1])
        launch = f"grid={self.programs}, num_warps={warps}, num_stages={stages}"
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return "\n".join(
            [
                "import tilec\nimport triton\nimport triton.language as tl\n",
                HELPERS,
                f"\n@tilec.launch({launch}, args=dict({arguments}))",
                f"@triton.jit\ndef kernel({', '.join(self.arguments)}):",
                *self.lines,
                "",
            ]
        )


def generate(seed):
    """The text of a kernel file that carries its own launch."""
    return Generator(seed).kernel()
