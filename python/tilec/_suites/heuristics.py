"""Turns the rules of @triton.heuristics into conditions on a launch's integers, which a bundle can evaluate in C.

A rule is called with symbols in place of those integers. Each operator gives a longer symbol, and each test of a
symbol's truth is answered both ways, in separate calls. With BLOCK=64, and EVEN found to be True,

    lambda a: a["n"] % a["BLOCK"] == 0 or a["n"] < 0    gives    (((n % 64) == 0) == 1 if ((n % 64) == 0) else ...)

A rule that does anything else with a run-time value, such as reading a tensor's shape, has no condition.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

_MOST_CALLS, _MOST_CHARACTERS = 64, 4000
_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "floordiv": "//", "mod": "%", "lshift": "<<", "rshift": ">>"}
_OPERATORS |= {"and": "&", "xor": "^"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

Rule = Callable[[dict[str, Any]], Any]


class _Unfollowable(BaseException):
    """It is no Exception, so that a rule's own handlers let it pass."""


def _refuse(*operands: object) -> Any:
    raise _Unfollowable


class _Opaque:
    """A run-time value whose type alone a variant knows. It passes for an instance of its class."""

    def __init__(self, value: object) -> None:
        self._value = value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._value, name) if name in ("dtype", "element_size") else _refuse()

    __bool__ = __eq__ = __ne__ = __hash__ = __str__ = __repr__ = __format__ = _refuse


class _Symbol(_Opaque):
    def __init__(self, text: str, path: _Path) -> None:
        super().__init__(0)
        self.text, self._path = text, path
        self._smeared, self._smeared_bits = text, 1
        if len(text) > _MOST_CHARACTERS:
            _refuse()

    def _with(self, form: str, *others: object) -> _Symbol:
        return _Symbol(form.format(self.text, *map(_text_of, others)), self._path)

    def __bool__(self) -> bool:  # type: ignore[override]
        return self._path.decide(self.text)

    def __neg__(self) -> _Symbol:
        return self._with("(-{0})")

    def __or__(self, other: object) -> _Symbol:
        """Triton's next_power_of_2 has six steps of `n |= n >> k`, which would repeat `n` 64 times."""
        result = self._with("({0} | {1})", other)
        if _text_of(other) == f"({self.text} >> {self._smeared_bits})":
            result._smeared, result._smeared_bits = self._smeared, 2 * self._smeared_bits
        if result._smeared_bits < 64:
            return result
        return _Symbol(f"((1 << ({self._smeared}).bit_length()) - 1 if {self._smeared} >= 0 else -1)", self._path)

    __ror__ = __or__

    def bit_length(self) -> _Symbol:
        return self._with("({0}).bit_length()")


def _text_of(operand: Any) -> str:
    if type(operand) is _Symbol:
        return operand.text
    if type(operand) not in (int, bool) or abs(operand) >= 1 << 63:
        _refuse()
    return f"({operand:d})" if operand < 0 else f"{operand:d}"


def _define(name: str, form: str) -> None:
    setattr(_Symbol, f"__{name}__", lambda self, other: self._with(form, other))


for _name, _sign in (_OPERATORS | _COMPARISONS).items():
    _define(_name, f"({{0}} {_sign} {{1}})")
for _name, _sign in _OPERATORS.items():
    _define(f"r{_name}", f"({{1}} {_sign} {{0}})")


class _Undecided(_Unfollowable):
    """The rule has tested something for which its path has no answer yet."""


class _Path:
    def __init__(self, answers: dict[str, bool]) -> None:
        self._answers = answers

    def decide(self, test: str) -> bool:
        if test not in self._answers:
            raise _Undecided(test)
        return self._answers[test]


class _View(dict[str, Any]):
    """Only the values that the kernel got are known, not those that rules replaced on the way."""

    hidden: frozenset[str] = frozenset()

    def __contains__(self, name: object) -> bool:
        return _refuse() if name in self.hidden else super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default


def _is_same(result: object, value: object) -> bool:
    return type(result) is type(value) and result == value


class _Search:
    def __init__(self, rule: Rule, value: object, view: Callable[[_Path], _View]) -> None:
        self._rule, self._value, self._view, self._calls = rule, value, view, 0

    def condition(self, answers: dict[str, bool]) -> str:
        """Under which the rule gives the value, given these answers."""
        self._calls += 1
        if self._calls > _MOST_CALLS:
            _refuse()
        try:
            result = self._rule(self._view(_Path(answers)))
        except _Undecided as undecided:
            (test,) = undecided.args
            then, otherwise = (self.condition(answers | {test: answer}) for answer in (True, False))
            return then if then == otherwise else f"({then} if {test} else {otherwise})"
        if type(result) is _Symbol:
            return f"({result.text} == {_text_of(self._value)})"
        return str(bool(_is_same(result, self._value)))


def _stand_in(name: str, value: object, path: _Path) -> object:
    if type(value) in (int, bool):
        return _Symbol(name, path) if value < 1 << 63 else _Opaque(value)  # type: ignore[operator]
    return value if value is None else _Opaque(value)


def conditions_of(rules: Mapping[str, Rule], arguments: Mapping[str, Any], constants: set[str]) -> dict[str, str]:
    """For each constant whose rule can be followed, the condition under which that gives the value in `arguments`.
    The rules are in the order in which they apply."""
    found = {}
    for position, (name, rule) in enumerate(rules.items()):
        hidden = frozenset(list(rules)[position:])

        def view(path: _Path, hidden: frozenset[str] = hidden) -> _View:
            shown = {key: value for key, value in arguments.items() if key not in hidden}
            own = _View(
                {key: value if key in constants else _stand_in(key, value, path) for key, value in shown.items()}
            )
            own.hidden = hidden
            return own

        if name not in constants or name not in arguments:
            continue
        try:
            condition = _Search(rule, arguments[name], view).condition({})
            if eval(condition, {"__builtins__": {}}, dict(arguments)):  # as it is not if the program passed its own
                found[name] = condition
        except (_Unfollowable, Exception):
            continue
    return found
