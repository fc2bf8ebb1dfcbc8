"""The exceptions. Each message is the compiler's whole diagnostic: the place, the line and the calls."""

import os
import sys
import warnings

from tilec import _core

PROBE = "__probe__"  # the kernel by which the package asks the compiler what the language has


class TilecError(Exception):
    """`filename`, `lineno` and `offset` give the place in the user's source, or are None."""

    def __init__(self, message: str) -> None:
        import re

        Exception.__init__(self, message)
        self.message = self.error_message = message
        place = re.match(r"(.+?):(\d+):(\d+): error: ", message)
        self.filename = place[1] if place else None
        self.lineno = int(place[2]) if place else None
        self.offset = int(place[3]) if place else None

    def __str__(self) -> str:
        return self.message

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return next(kind for kind in type(self).__mro__ if kind.__module__ == __name__), (self.message,)


class CompilationError(TilecError):
    """The kernel cannot be compiled for these arguments."""


class CompileTimeAssertionFailure(CompilationError):
    """A `tl.static_assert` does not hold."""


class OutOfResources(TilecError):
    """The kernel does not fit the GPU. For shared memory, `required` and `limit` are in bytes; else they are None."""

    def __init__(self, message: str) -> None:
        import re

        TilecError.__init__(self, message)
        sizes = re.search(r"(\d+) bytes of shared memory, but .*? has (\d+)", message)
        self.name = "shared memory" if sizes else "registers or resident programs"
        self.required = int(sizes[1]) if sizes else None
        self.limit = int(sizes[2]) if sizes else None


class LaunchError(TilecError, RuntimeError):
    """The driver refused, or the simulator found a fault such as an access out of bounds."""


# What is raised in place of each. Under replace_triton(), these are Triton's exceptions as well.
RAISED_AS: dict[type[TilecError], type[TilecError]] = {}


def new_error(kind: type[TilecError], message: str) -> TilecError:
    return RAISED_AS.get(kind, kind)(message)


def from_status(status: int, text: bytes, is_from_compile: bool) -> Exception:
    message = text.decode(errors="replace")
    if status == _core.NO_MEMORY:
        return MemoryError(message)
    if status == _core.DOES_NOT_FIT:
        return new_error(OutOfResources, message)
    if not is_from_compile or status not in (_core.INVALID, _core.USAGE, _core.INTERNAL):
        return LaunchError(message)
    is_assertion = ": error: static assertion failed" in message.partition("\n")[0]
    return new_error(CompileTimeAssertionFailure if is_assertion else CompilationError, message)


def warn(message: str, kind: type[Warning] = UserWarning) -> None:
    """At the user's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(("tilec.", "triton.")):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, kind, stacklevel=level)


_named: set[str] = set()


def name_once(what: str) -> None:
    if what not in _named:
        _named.add(what)
        warn(f"{what} has no effect under tilec")


def _print_line(line: bytes) -> None:
    print(line.decode(errors="replace"))


def _print_note(note: bytes) -> None:
    """What `tl.static_print` writes is the program's own output. What the library remarks is not."""
    import re

    remark = re.match(r"(.+:\d+:\d+: )?note: (.*)", note.decode(errors="replace"), re.DOTALL)
    if not remark:
        _print_line(note)
    elif remark[2] not in _named:  # a generator repeats a hint in hundreds of files
        if " has no effect" in remark[2]:
            _named.add(remark[2])
        warn(f"{remark[1] or ''}{remark[2]}")


def _log_compile(line: bytes) -> None:
    topic = os.environ.get("TILEC_LOG")
    if topic == "compile" and not line.startswith(f"compiled {PROBE} ".encode()):
        sys.stderr.write(f"tilec: {line.decode(errors='replace')}\n")  # at once, since processes may share the file
    elif topic and topic != "compile":
        name_once(f"TILEC_LOG={topic}, which is not `compile`,")


_core.configure(
    {"make_error": from_status, "print_line": _print_line, "print_note": _print_note, "log_compile": _log_compile}
)
