"""A kernel file's own launch, with the very data that `tilec run` gives it, laid out in one block of memory."""

import ast
import functools
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from generator import DISAGREEMENTS

GAP = 256  # between buffers: it aligns them, and shows a stray store


@dataclass(frozen=True)
class Buffer:
    name: str
    type: str
    content: np.ndarray
    offset: int  # bytes into the block


@functools.cache
def generated(tilec, name, value):
    """The command seeds a buffer by its parameter's name."""
    with tempfile.TemporaryDirectory() as folder:
        source, saved = Path(folder, "idle.tile"), Path(folder, "saved.npy")
        source.write_text(f"import triton\n@triton.jit\ndef idle({name}): pass\n")
        command = [tilec, "run", source, f"{name}={value}", "--grid", "1", "--device", "ref", "--no-cache"]
        subprocess.run([*command, "--save", f"{name}={saved}"], check=True, capture_output=True)
        return np.load(saved)


def content_of(tilec, name, value):
    if value.startswith("rand"):
        return generated(tilec, name, value)
    start, count = value.removesuffix(")").rsplit(",", 1)
    return np.full(int(count), generated(tilec, "constant", f"{start},1)")[0])


class Launch:
    """`arguments` holds an integer or a Buffer for each parameter, in order. Two parameters may share a Buffer."""

    def __init__(self, text, tilec):
        decorator = next(line for line in text.splitlines() if line.startswith("@tilec.launch"))
        keywords = {keyword.arg: keyword.value for keyword in ast.parse(decorator[1:]).body[0].value.keywords}
        self.source = text.replace(decorator, "").replace("import tilec", "")
        self.grid = [int(extent) for extent in f"{ast.literal_eval(keywords['grid'])},1,1".split(",")[:3]]
        self.warps, self.stages = (ast.literal_eval(keywords[name]) for name in ("num_warps", "num_stages"))
        self.arguments, self.buffers, end = [], {}, GAP
        for keyword in keywords["args"].keywords:
            value = ast.literal_eval(keyword.value)
            if value in self.buffers:
                value = self.buffers[value]
            elif isinstance(value, str):
                type = value.split("(")[1].split(",")[0]
                value = self.buffers[keyword.arg] = Buffer(
                    keyword.arg, type, content_of(tilec, keyword.arg, value), end
                )
                end += value.content.nbytes + 2 * GAP - 1 & -GAP
            self.arguments.append(value)
        self.block = np.zeros(end, np.uint8)
        for buffer in self.buffers.values():
            self.elements(self.block, buffer)[:] = buffer.content

    @staticmethod
    def elements(block, buffer):
        return block[buffer.offset : buffer.offset + buffer.content.nbytes].view(buffer.content.dtype)

    def difference(self, result, reference):
        """None if two blocks agree. Only the sign of a zero may differ, since it follows the order of a sum."""
        if DISAGREEMENTS in self.buffers and self.elements(reference, self.buffers[DISAGREEMENTS]).any():
            return "two ways to compute one value disagree, even in the reference"
        if np.array_equal(result, reference):
            return None
        outside = result != reference
        for buffer in self.buffers.values():
            outside[buffer.offset : buffer.offset + buffer.content.nbytes] = False
            ours, theirs = self.elements(result, buffer), self.elements(reference, buffer)
            our_bits, their_bits = ours.view(f"u{ours.itemsize}"), theirs.view(f"u{ours.itemsize}")
            differs = our_bits != their_bits
            if "f" in buffer.type:
                differs &= (our_bits | their_bits) << 1 != 0
            if differs.any():
                at = differs.argmax()
                first = f"{buffer.name}[{at}] is {ours[at]}, not {theirs[at]}"
                return f"the result differs from the reference's; in {differs.sum()} elements: {first}"
        return f"byte {outside.argmax()} was written, outside every buffer" if outside.any() else None
