"""Loads, stores and atomics. No two programs touch the same cell, but through atomics that commute."""

from .addresses import TOP, WIDEST_PITCH, WIDEST_SPAN, Addresses
from .tiles import (
    BF16,
    FP8,
    FP16,
    FP32,
    FP64,
    I16,
    I32,
    I64,
    MAX_TRIPS,
    SMALL,
    U32,
    U64,
    along,
    flat_indices,
    positions,
    size,
)

INTEGER_UPDATES = ["add", "add", "max", "min", "xor", "or", "and"]
UPDATES = dict.fromkeys((I32, U32, I64, U64), INTEGER_UPDATES)
UPDATES |= {FP32: ["add", "add", "max", "min"], FP64: ["add"], FP16: ["add"], BF16: ["add"]}
DISAGREEMENTS = "disagreements"  # a parameter that must stay zero, on every device
UNWRITTEN = 3  # every type holds it, and it decides no maximum or minimum alone


class Accesses(Addresses):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.written: dict[str, int] = {}

    def load_unless_spare(self, shape, type):
        axis = self.random.randrange(len(shape))
        pointers = self.moving_pointers(shape, type, {axis: self.spare_coordinates(shape[axis])})
        mask = "is_live" + (f" & ({self.mask(shape)})" if self.chance(0.3) else "")
        return self.define(f"tl.load({pointers}, mask={mask}, other={0.0 if type.is_float else 0})", shape, type)

    def load_through_table(self, shape, type):
        """The table starts at an odd element, so its load is narrow whatever the hint says."""
        rows = f"tl.load({self.input(I32)} + {self.pick([1, 3])} + ({self.falsely_hinted(shape[0])})) + {SMALL}"
        return self.define(f"tl.load({self.moving_pointers(shape, type, {0: rows})})", shape, type)

    def load_up_to_wrap(self, shape, type):
        """Offsets near the top of 32 bits, from a base that lies as far below; those that wrap are masked."""
        near = self.number([TOP - self.pick([16, 32, 48])])
        offsets = along(f"{near} + tl.arange(0, {shape[-1]})", len(shape) - 1, len(shape))
        pitches = [min(WIDEST_PITCH, WIDEST_SPAN // extent) for extent in shape[:-1]]
        rows = "".join(f" + {positions(shape, axis)} * {pitch}" for axis, pitch in enumerate(pitches))
        pointers = f"{self.input(type)} - tl.cast({near}, tl.int64){rows} + {offsets}"
        other = 0.0 if type.is_float else 0
        return self.define(f"tl.load({pointers}, mask={offsets} >= 0, other={other})", shape, type)

    def load(self, shape, type, depth=0):
        if shape and self.risks("spare-programs", 0.5):
            return self.load_unless_spare(shape, type)
        if shape and self.risks("false-hints", 0.3):
            return self.load_through_table(shape, type)
        if shape and self.risks("wrapping", 0.04):
            return self.load_up_to_wrap(shape, type)
        options = ""
        if self.chance(0.8 if "wrapping" in self.allowed_hazards else 0.5):
            other = self.pick_tidy([0] * 6, [2]) + (0.0 if type.is_float else 0)
            options = f", mask={self.mask(shape)}, other={other}"
        options += self.pick_tidy(
            [""] * 40, [", cache_modifier='.cg'", ", eviction_policy='evict_last'", ", volatile=True"]
        )
        return self.define(f"tl.load({self.moving_pointers(shape, type)}{options})", shape, type)

    def matrix_indices(self, shape, axis, moves):
        """An axis of load_matrix: its indices, their test, and what each trip adds to them if they are carried."""
        first = self.pick(["0", "pid * 16", "pid * 16", f"pid * 16 - {self.number([16])}"])
        line, limit = f"({first} + {positions(shape, axis)})", self.number([48, 96, 144], [100])
        if not moves:
            return (line, f"{line} < {limit}", 0) if self.chance(0.85) else (positions(shape, axis), None, 0)
        passed = f"{self.loops[-1].trip} * 32"
        if self.chance(0.5):
            return line, f"{line} < {limit} - {passed}", 32
        return f"({passed} + {line})", f"{passed} + {line} < {limit}", 0

    def load_matrix(self, shape, type, depth=0):
        """A tile of a whole matrix, whose addresses move as its bounded indices do, so that a true map can take it."""
        if len(shape) != 2:
            return None
        moving, pitch = self.pick([0, 1]), self.number([WIDEST_PITCH, 160, 152])
        strides = self.pick([(pitch, 1), (pitch, 1), (1, pitch)])
        lines, tests, steps = zip(*(self.matrix_indices(shape, i, self.loops and i == moving) for i in range(2)))
        pointers = f"{self.input(type)} + 2592 + {lines[0]} * {strides[0]} + {lines[1]} * {strides[1]}"
        if steps[moving]:
            pointers = self.carry(pointers, f"{{}} + {steps[moving]} * {strides[moving]}")
        mask = " & ".join(f"({test})" for test in tests if test) or "None"
        return self.define(f"tl.load({pointers}, mask={mask})", shape, type)

    def corner(self, rows, columns):
        return [self.pick([self.number(choices), f"pid * 16 + {self.number(choices)}"]) for choices in (rows, columns)]

    def expect_equal(self, first, second):
        """For what the front end expands, since the reference would share its mistakes."""
        self.arguments[DISAGREEMENTS] = "full(i32,0,1)"
        left, right = (f"{value.name}{'.to(tl.float32)' * (value.type in FP8)}" for value in (first, second))
        self.emit(f"tl.atomic_or({DISAGREEMENTS}, tl.max(({left} != {right}).to(tl.int32)), sem='relaxed')")

    def load_wide(self, shape, type, is_descriptor):
        """One axis has more elements or a larger offset than 32 bits hold. What lies in bounds is in the input."""
        axis, far = self.pick([0, 1]), self.pick([TOP, 2 * TOP, 3 * TOP])
        # The input starts at the element `first` of that axis.
        first, offset, extent = self.pick(
            [(0, 16, far + 48), (0, far + 16, 48), (0, 16 - far, 48), (far, far, far + 48), (far - 16, far - 16, far)]
        )
        strides, offsets, extents = [WIDEST_PITCH, 1], ["0", "0"], ["144", "144"]
        offsets[axis], extents[axis] = self.number([offset]), self.number([extent])
        base = f"{self.input(type)} + {-first * strides[axis]}"
        tensor, corner = f"{base}, [{', '.join(extents)}], {strides}", f"[{', '.join(offsets)}]"
        if is_descriptor:
            call = f"tl.make_tensor_descriptor({tensor}, {list(shape)}).load({corner})"
        else:
            block = f"tl.make_block_ptr({tensor}, {{}}, {shape}, (1, 0))"
            block = self.pick([block.format(corner), f"tl.advance({block.format([0, 0])}, {corner})"])
            call = f"tl.load({block}, boundary_check=(0, 1))"
        loaded = self.define(call, shape, type)
        row, column = (f"(tl.cast({offsets[i]}, tl.int64) + {positions(shape, i)})" for i in range(2))
        inside = " & ".join(f"({at} >= 0) & ({at} < {extent})" for at, extent in zip((row, column), extents))
        plain = f"tl.load({base} + {row} * {WIDEST_PITCH} + {column}, mask={inside})"
        self.expect_equal(loaded, self.define(plain, shape, type))
        return loaded

    def load_descriptor(self, shape, type, depth=0):
        if len(shape) != 2 or shape[0] > 128 or shape[1] < 16:
            return None
        if not self.is_for_triton and self.risks("wide-blocks", 0.6):
            return self.load_wide(shape, type, is_descriptor=True)
        bounds = f"{self.number([shape[0], 27, 200])}, {self.number([min(shape[1], 144), 48, 144], [40])}"
        descriptor = (
            f"tl.make_tensor_descriptor({self.input(type)}, [{bounds}], [{self.number([144, 160])}, 1], {list(shape)})"
        )
        at = self.corner([0, 0, 0, 3, -5, -32], [0, 0, 0, 16, -16])
        if self.loops:
            at[self.pick([0, 1])] += f" + {self.loops[-1].trip} * 16"
            if self.chance(0.8):
                name = self.new_name("d")
                self.loops[0].before.append(f"{name} = {descriptor}")
                descriptor = name
        return self.define(f"{descriptor}.load([{', '.join(at)}])", shape, type)

    def load_block(self, shape, type, depth=0):
        if len(shape) != 2 or max(shape) > 128:
            return None
        if not self.is_for_triton and self.risks("wide-blocks", 0.6):
            return self.load_wide(shape, type, is_descriptor=False)
        checked = self.pick([(), (0,), (1,), (0, 1), (0, 1)])
        offsets = [[0, 0, 16] + [-16, -32] * (axis in checked) for axis in range(2)]
        # A tidy tile may start in any row.
        order = self.pick([(1, 0), (1, 0), (0, 1)])
        for axis in order[self.is_tidy :]:
            offsets[axis] += [3] + [-5] * (axis in checked)
        bounds = ", ".join(self.number([extent, 48, 144], [27, 40]) for extent in shape)
        pitch = self.number([WIDEST_PITCH, 160], [131])
        strides = f"{pitch}, 1" if order == (1, 0) else f"1, {pitch}"
        at = ", ".join(self.corner(*offsets))
        block = f"tl.make_block_ptr({self.input(type)}, ({bounds}), ({strides}), ({at}), {shape}, {order})"
        if self.loops:
            step = self.pick([(16, 0), (0, 16), (0, 32)] + [(-16, 0)] * (0 in checked))
            moved = ", ".join(f"{self.loops[-1].trip} * {amount}" for amount in step)
            if self.chance(0.6) and not (self.is_for_triton and self.loops[-1].is_while):
                block = self.carry(block, f"tl.advance({{}}, {step})")
            else:
                block = f"tl.advance({block}, ({moved}))"
        options = f", boundary_check={checked}, padding_option='zero'" if checked else ""
        return self.define(f"tl.load({block}{options})", shape, type)

    def atomic(self, update, pointers, value, mask=""):
        semantics = self.pick(["", ", sem='relaxed'", ", sem='relaxed'"])
        return f"tl.atomic_{update}({pointers}, {value.name}{mask}{semantics})"

    def private(self, shape, type, order=None):
        """Pointers into the program's own memory, for an access that must follow the earlier ones."""
        room, name = self.most_elements + 64, f"private_{type.name}"
        self.arguments[name] = f"full({type.name},{UNWRITTEN},{self.programs * room})"
        self.emit("tl.debug_barrier()" if self.chance(0.05) else "keep_order()")
        return f"{name} + program * {room} + {flat_indices(shape, order)}"

    def load_private(self, shape, type, depth=0):
        if size(shape) > self.most_elements:
            return None
        pointers = self.private(shape, type, self.random_order(shape))
        return self.define(f"tl.load({pointers} + {self.pick_tidy([0, 0, 64], [1])})", shape, type)

    def store_private(self, variable):
        name, mask = self.within(variable, SMALL).name, self.maybe_mask(variable.shape)
        self.emit(f"tl.store({self.private(variable.shape, variable.type)}, {name}{mask})")

    def through_memory(self, shape, type, depth):
        if size(shape) > self.most_elements or type in FP8:
            return None
        value = self.value(shape, type, depth)
        if type in (I16, I32, I64, U32) and self.chance(0.5):
            update = "cas" if type == I16 else self.pick([*INTEGER_UPDATES, "xchg", "cas"])
            expected = f", tl.full({shape}, {UNWRITTEN}, {type.spelling})" * (update == "cas")
            mask = "" if self.is_for_triton else self.maybe_mask(shape)
            return self.define(self.atomic(update, self.private(shape, type) + expected, value, mask), shape, type)
        if not self.is_for_triton and self.chance(0.15):
            self.emit(self.atomic("store", self.private(shape, type), self.within(value, SMALL)))
            return self.define(f"tl.atomic_load({self.private(shape, type, self.random_order(shape))})", shape, type)
        if self.chance(0.2):
            earlier = self.load_private(shape, type)
            self.store_private(value)
            return earlier
        self.store_private(value)
        return self.load_private(shape, type)

    def maybe_mask(self, shape):
        return f", mask={self.mask(shape)}" if self.chance(0.3) else ""

    def output(self, type, elements):
        """The address of room that nothing else writes. Only a parameter's sole store can go out by TMA."""
        name = self.new_name("out") if self.chance(0.9 if self.is_tidy else 0.3) else f"out_{type.name}"
        address, start = f"program * {elements}", self.written.get(name, 0)
        if self.loops and self.programs < 10 and self.chance(0.6):
            address, elements = f"(program * {MAX_TRIPS} + {self.loops[-1].trip}) * {elements}", elements * MAX_TRIPS
        self.written[name] = start + self.programs * elements + 31 & -16
        self.arguments[name] = f"full({type.name},{UNWRITTEN},{self.written[name]})"
        return f"{name} + {start} + {address}"

    def output_pointers(self, shape, type):
        if len(shape) == 2 and self.chance(0.6):
            rows, columns = self.pick([(0, 1), (0, 1), (0, 1), (1, 0)])
            pitch = shape[columns] + self.pick_tidy([0, 0, 16], [4, 1])
            lines = f"{positions(shape, rows)} * {self.number([pitch])} + {positions(shape, columns)}"
            return f"{self.output(type, shape[rows] * pitch)} + {lines}"
        order = self.random_order(shape) if self.chance(0.3) else None
        return f"{self.output(type, size(shape))} + {self.pick_tidy([0] * 4, [1])} + {flat_indices(shape, order)}"

    def store_block(self, variable):
        rows, columns = shape = variable.shape
        start, height = self.output(variable.type, rows * columns), self.number([rows, max(rows - 5, 1)])
        # Triton's descriptors store by TMA, which takes no negative corner and keeps no order between stores.
        if 16 <= columns and rows <= 256 and not self.loops and self.chance(0.5):
            bounds = f"{height}, {self.number([columns, max(columns - 16, 16)])}"
            descriptor = f"tl.make_tensor_descriptor({start}, [{bounds}], [{columns}, 1], {list(shape)})"
            self.emit(f"{descriptor}.store([{', '.join(self.corner([0, 0, 3], [0]))}], {variable.name})")
            return
        bounds = f"{height}, {self.number([columns], [max(columns - 3, 1)])}"
        at = f"{self.number([0, 0, 3, -5])}, {self.number([0, 0, 16, -16], [-1])}"
        block = f"tl.make_block_ptr({start}, ({bounds}), ({columns}, 1), ({at}), {shape}, (1, 0))"
        self.emit(f"tl.store({block}, {variable.name}, boundary_check=(0, 1))")

    def accumulate(self, variable):
        """Integers meet in cells that all programs share. A float has a cell to itself, which bounds its sum."""
        type, shape = variable.type, variable.shape
        has_extremes = type in (FP16, BF16) and not self.is_for_triton
        update = self.pick(UPDATES[type] + ["max", "min"] * has_extremes)
        if type.is_float:
            cells = self.output_pointers(shape, type)
        else:
            name = f"{update}_{type.name}"
            self.arguments[name] = f"full({type.name},{UNWRITTEN},4096)"
            cells = f"{name} + ({flat_indices(shape)}) % {self.pick([7, 64, 4096])}"
        self.emit(self.atomic(update, cells, self.within(variable, SMALL), self.maybe_mask(shape)))

    def store(self, variable):
        if variable.type in UPDATES and self.chance(0.12):
            self.accumulate(variable)
            return
        if variable.type.is_float and self.chance(0.04):
            variable = self.convert(variable, self.pick(FP8))
        if len(variable.shape) == 2 and self.chance(0.3 if self.is_tidy else 0.12):
            self.store_block(variable)
        else:
            pointers = self.output_pointers(variable.shape, variable.type)
            self.emit(f"tl.store({pointers}, {variable.name}{self.maybe_mask(variable.shape)})")
