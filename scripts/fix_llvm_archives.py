"""Make the static libraries of conda-forge's LLVM safe to link into tilec.

usage: fix_llvm_archives.py ARCHIVE...

They mark x86-64's `push symbol@GOTPCREL(%rip)` as open to relaxation. A GNU ld that predates this takes it for a call
and, without a word, rewrites it into one. With the plain relocation, every linker leaves it alone.

They also have GNU unique symbols, which objcopy cannot hide from another LLVM in the process. Weak ones it can.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

X86_64, GOTPCREL, GOTPCRELX = 62, 9, 41
SECTION_SYMBOLS, SECTION_RELA = 2, 4
WEAK, UNIQUE = 2, 10
PUSH = b"\xff\x35"


def objects(archive: bytearray) -> Iterator[memoryview]:
    position = len(b"!<arch>\n")
    while position < len(archive):
        size = int(archive[position + 48 : position + 58])
        member = memoryview(archive)[position + 60 : position + 60 + size]
        if bytes(member[:4]) == b"\x7fELF":
            yield member
        position += 60 + size + size % 2


def fix_object(elf: memoryview) -> None:
    (table,), (count,) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<H", elf, 60)
    count = count or struct.unpack_from("<Q", elf, table + 32)[0]  # a large count is kept in the first section
    # Each section's type, offset, size, and the section that its relocations apply to.
    sections = list(struct.iter_unpack("<4xI16xQQ4xI16x", elf[table : table + 64 * count]))
    for kind, start, size, target in sections:
        if kind == SECTION_SYMBOLS:
            for binding in range(start + 4, start + size, 24):
                if elf[binding] >> 4 == UNIQUE:
                    elf[binding] = WEAK << 4 | elf[binding] & 0xF
        if kind != SECTION_RELA or struct.unpack_from("<H", elf, 18) != (X86_64,):
            continue
        for index, (offset, relocation) in enumerate(struct.iter_unpack("<QI12x", elf[start : start + size])):
            operand = sections[target][1] + offset
            if relocation == GOTPCRELX and elf[operand - 2 : operand] == PUSH:
                struct.pack_into("<I", elf, start + 24 * index + 8, GOTPCREL)


def fix_archive(path: Path) -> None:
    original = path.read_bytes()
    archive = bytearray(original)
    for elf in objects(archive):
        fix_object(elf)
    if archive != original:
        path.unlink()  # it may be a hard link into conda's cache
        path.write_bytes(archive)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        fix_archive(Path(name))
