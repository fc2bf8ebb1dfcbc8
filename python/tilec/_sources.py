"""A live function's text, as the compiler is given it."""

from __future__ import annotations

from typing import Any, NamedTuple

HEADER_MARK = "__header_"


class Source(NamedTuple):
    """From the `def` on. Only that line is unindented, so that columns stay true."""

    text: str
    path: str
    line: int

    @staticmethod
    def of(function: Any, lines: list[str] | None = None, start: int = 0) -> Source:
        import inspect

        if lines is None:
            lines, start = inspect.getsourcelines(function.__code__)
        for index, line in enumerate(lines):
            if line.split(None, 1)[:1] == ["def"]:
                return Source("".join(lines[index:]).lstrip(), function.__code__.co_filename, start + index)
        raise OSError(f"{function.__qualname__} is not defined by `def`")

    def with_live_header(self, function: Any) -> Source:
        """Python evaluated defaults and annotations once, among names that may since have changed or gone. So each
        gives way to the name that it has in `header_values`."""
        import ast

        values = header_values(function)
        if not values:
            return self
        header: Any = ast.parse(self.text).body[0].args  # type: ignore[attr-defined]
        positional = header.posonlyargs + header.args
        defaults = [*zip(reversed(positional), reversed(header.defaults)), *zip(header.kwonlyargs, header.kw_defaults)]
        nodes = {_header_name("default", each.arg): node for each, node in defaults}
        nodes |= {_header_name("type", each.arg): each.annotation for each in positional + header.kwonlyargs}
        replaced = [(node, name) for name, node in nodes.items() if node and name in values]
        lines = self.text.encode().split(b"\n")
        for node, name in sorted(replaced, key=lambda pair: (pair[0].lineno, pair[0].col_offset), reverse=True):
            first, last = node.lineno - 1, node.end_lineno - 1
            joined = lines[first][: node.col_offset] + name.encode() + b"\n" * (last - first)
            lines[first : last + 1] = (joined + lines[last][node.end_col_offset :]).split(b"\n")
        return self._replace(text=b"\n".join(lines).decode())


def _header_name(role: str, parameter: str) -> str:
    # The compiler takes an annotation that mentions constexpr for one.
    return f"{HEADER_MARK}{role}_{parameter.replace('constexpr', 'CONSTEXPR')}"


def header_values(function: Any) -> dict[str, object]:
    code = function.__code__
    defaults = dict(zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ())))
    values = {
        _header_name("default", name): value for name, value in (defaults | (function.__kwdefaults__ or {})).items()
    }
    if "<locals>" in function.__qualname__:  # the compiler can find any other function's annotations among the globals
        for name, annotation in function.__annotations__.items():
            if getattr(annotation, "__name__", None) == "constexpr" or hasattr(type(annotation), "is_ptr"):
                values[_header_name("type", name)] = annotation
    return values


def source_of_jit(kernel: Any) -> Source:
    """Of our JITFunction, or of Triton's, whose text libraries sometimes replace."""
    if hasattr(kernel, "_source"):
        return kernel._source  # type: ignore[no-any-return]
    return Source.of(kernel.fn, kernel.raw_src, kernel.starting_line_number)._replace(text=kernel.src)
