"""Loads and stores through two parameters that are one buffer, as in `rope(q, q)`."""

from .expressions import Expressions
from .tiles import FP16, MAX_TRIPS, TYPES, flat_indices, size
from .writer import INPUT_SIZE


class InPlace(Expressions):
    def regrouped(self, tile):
        """The stores that write the tile back, each as the value, its shape, and its first cell."""
        name, shape, count = tile.name, tile.shape, size(tile.shape)
        order = tuple(self.random_order(shape))
        rows = 1 << self.random.randrange(count.bit_length())
        ways = [
            [(f"tl.permute({name}, {order})", tuple(shape[axis] for axis in order), 0)],
            [(f"tl.trans(tl.reshape({name}, ({rows}, {count // rows})))", (count // rows, rows), 0)],
        ]
        if count > 1:
            even, odd = (f"tl.split(tl.reshape({name}, ({count // 2}, 2)))[{side}]" for side in range(2))
            ways += 2 * [[(f"{even} - {odd}", (count // 2,), 0), (f"{even} + {odd}", (count // 2,), count // 2)]]
            ways += [[(f"tl.interleave({odd}, {even})", (count,), 0)]]
        if 1 < count <= 1024:
            ways += [[(f"tl.flip(tl.reshape({name}, ({count},)), 0)", (count,), 0)]]
        if tile.type == FP16 and len(shape) == 2 and 16 <= shape[1] <= 64 and self.has_dots:
            weights = self.loaded_operand((shape[1], shape[1]), FP16, 0)
            ways += 8 * [[(f"tl.dot({name}, {weights.name})", shape, 0)]]
        return self.pick(ways)

    def joined_halves(self, source, shape, type):
        """Two loads of half a tile each, whose elements are then interleaved."""
        half = size(shape) // 2
        first, second = (
            self.define(f"tl.load({source} + {start} + tl.arange(0, {half}))", (half,), type) for start in (0, half)
        )
        return [(f"tl.join({first.name}, {second.name})", (half, 2), 0)]

    def in_place(self):
        shape, type = self.random_shape(), self.pick_tidy([FP16], TYPES)
        trips, trip = (MAX_TRIPS, self.loops[0].trip) if self.loops else (1, "0")
        if self.programs * trips * size(shape) > INPUT_SIZE:
            return
        source, target = f"source_{type.name}", f"target_{type.name}"
        if source in self.arguments:
            return
        self.arguments[source] = f"randint({type.name},{type.inputs[0]},{type.inputs[1]},{INPUT_SIZE})"
        self.arguments[target] = source
        start = f"(program * {trips} + {trip}) * {size(shape)}"
        if size(shape) > 1 and self.chance(0.25):
            stores = self.joined_halves(f"{source} + {start}", shape, type)
        else:
            loaded = self.define(f"tl.load({source} + {start} + {flat_indices(shape)})", shape, type)
            stores = self.regrouped(loaded)
        self.emit("keep_order()")
        for value, stored_shape, first in stores:
            self.emit(f"tl.store({target} + {start} + {first} + {flat_indices(stored_shape)}, {value})")
