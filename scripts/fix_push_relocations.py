"""Make x86-64 archives from a new assembler safe for an older GNU ld.

usage: fix_push_relocations.py ARCHIVE...

conda-forge's LLVM marks `push symbol@GOTPCREL(%rip)` as open to relaxation. An ld that predates this takes it for a
call and, without a word, rewrites it into one. With the plain relocation, every linker leaves it alone.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path

X86_64, SECTION_RELA, GOTPCREL, GOTPCRELX = 62, 4, 9, 41
PUSH = b"\xff\x35"


def objects(archive: bytearray) -> Iterator[memoryview]:
    position = len(b"!<arch>\n")
    while position < len(archive):
        size = int(archive[position + 48 : position + 58])
        member = memoryview(archive)[position + 60 : position + 60 + size]
        if bytes(member[:4]) == b"\x7fELF" and struct.unpack_from("<H", member, 18) == (X86_64,):
            yield member
        position += 60 + size + size % 2


def fix_object(elf: memoryview) -> None:
    (table,), (count,) = struct.unpack_from("<Q", elf, 40), struct.unpack_from("<H", elf, 60)
    count = count or struct.unpack_from("<Q", elf, table + 32)[0]  # a large count is kept in the first section
    # Each section's type, offset, size, and the section that its relocations apply to.
    sections = list(struct.iter_unpack("<4xI16xQQ4xI16x", elf[table : table + 64 * count]))
    for kind, start, size, target in sections:
        if kind != SECTION_RELA:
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
