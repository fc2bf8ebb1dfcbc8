"""Keys a kernel's code by the questions that the compiler asked of Python, and the answers that it got.

The library keys variants by their arguments, within one Program, and a Program must never get two answers to one
question. So a launch needs a Program whose answers are still true. Questions are of two kinds:

- A *settled* one, such as what a global is, has watches that notice a change. A Snapshot holds these answers for all
  its Programs. The launch path checks the watches itself, and if one fails, the kernel takes another Snapshot.
- An *open* one is asked again at each launch: it is about a live argument, or calls what cannot be watched. Programs
  hang in a tree of these questions and their answers. A launch walks it, and starts a new Program if it finds none.

With `S: tl.constexpr` and `tl.store(out, S.gain * SCALE)`, "what is SCALE" is settled and "what is S.gain" is open.
Every S with the same gain leads to the same Program, whatever its class says of equality.
"""

from __future__ import annotations

import operator
import sys
from _thread import RLock
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tilec import _arrays, _core, _devices, _forms, _questions, _settings, _values
from tilec._forms import Form, Identity, fixed_key, form_of, unwrapped
from tilec._questions import LIVE_ARGUMENTS, Asking, Question
from tilec._sources import CONSTEXPR, annotation_of, source_of
from tilec._values import Function, Live, Module, Refusal, Type, is_a, library_name
from tilec._watches import Watch, read_attribute
from tilec.errors import CompilationError, new_error

_JIT = "__jit__"  # the name under which the compiler finds the decorator
_ITSELF = "__itself__"  # in a jit function's module, the function
_CONSTANTS = "constants#"  # the module of arguments that never change, each named by its number

# Past either, the kernel starts a new Snapshot, which bounds what it holds. Its code comes back from the disk cache.
_MOST_PROGRAMS, _MOST_QUESTIONS = 1024, 1 << 16
# A footprint that keeps changing while the answers do not costs more than asking again.
_MOST_FALSE_ALARMS = 4
_MOST_SNAPSHOTS = 8


class _Branch:
    """A place in the tree of open questions."""

    __slots__ = ("hosts", "questions")

    def __init__(self) -> None:
        self.hosts: list[_Host] = []  # whose answers are exactly those on the way here
        self.questions: dict[Question, dict[Form, _Branch]] = {}

    def find(self, asking: Asking) -> _Host | None:
        """Of those whose answers all hold, one that has the most, and so the most code."""
        found, pending = None, [self]
        while pending:
            branch = pending.pop()
            found = branch.hosts[0] if branch.hosts else found
            for question, answers in branch.questions.items():
                if following := answers.get(asking.answer(question)):
                    pending.append(following)
        return found


class Outlook(NamedTuple):
    """What the launch path reads of a Snapshot by itself."""

    snapshot: Snapshot
    watches: list[Watch]
    adapted: dict[int, tuple[object, object]]  # by address, what a constant argument becomes, and the argument itself
    shortcuts: dict[int, _core.Program]  # by mode, a Program that has no open question
    are_constant: bytes  # for each parameter


class Snapshot:
    """What a kernel's globals, its source and Triton's settings were, and the Programs that rest on that."""

    def __init__(self, kernel: Any, wrap: Callable[..., object], traces: bool) -> None:
        self.kernel, self.traces = kernel, traces
        self.lock = RLock()
        self.basis, self.watches = _settings.basis_of(kernel)
        self.source = source_of(kernel, is_launched=True)
        self.package = _package_of(kernel)
        self.false_alarms = self.program_count = 0
        self.is_retired = False
        self._watch_positions: dict[tuple[Any, ...], int] = {}
        self._questions: dict[object, Question] = {}
        self._objects: list[Question] = [LIVE_ARGUMENTS]  # by the compiler's numbers for them
        self._scopes: dict[str, Any] = {}  # jit functions, by the names of the modules that hold their globals
        self._scope_names: dict[Identity, str] = {}
        self._trees: dict[tuple[int, int], _Branch] = {}
        self.values: dict[Question, Any] = {}  # of settled questions
        self.forms: dict[Question, Form] = {}
        self.open: set[Question] = set()
        self._adapted: dict[int, tuple[object, object]] = {}
        self.shortcuts: dict[int, _core.Program] = {}
        parameters = kernel.signature.parameters.values()
        are_constant = bytes(annotation_of(each, kernel.fn.__globals__) == CONSTEXPR for each in parameters)
        self.outlook = Outlook(self, self.watches, self._adapted, self.shortcuts, are_constant)
        self.wrap = partial(wrap, self.outlook)

    # Choosing a Program

    def program_for(self, mode: int, constants: int, live: Sequence[object] = ()) -> _core.Program:
        """`constants` is a hash of the plain constant arguments. Variants that differ in those ask different questions,
        so they get trees of their own: otherwise a launch would ask the questions of them all."""
        asking = Asking(self.values, live)
        with self.lock:
            root = self._trees.get((mode, constants)) or self._trees.setdefault((mode, constants), _Branch())
            if host := root.find(asking):
                host.asking = asking
                return host.program
        host = _Host(self, mode, asking)  # the compiler may call back from another thread, so the lock is free
        with self.lock:
            host.hang_from(root)
            self.program_count += 1
            if not live and not host.answers and mode not in self.shortcuts:
                host.asking = Asking(self.values)  # later launches will not renew it, so it must remember nothing
                self.shortcuts[mode] = host.program
            if self.program_count > _MOST_PROGRAMS:
                self.retire()
        return host.program

    def retire(self) -> None:
        if not self.is_retired:
            self.is_retired = True
            self.watches.append((_core.WATCH_ITEM, {}, None, None))  # which never holds

    def renew(self) -> bool:
        """After a watch has failed, asks every settled question again. If the answers are the same, watches anew."""
        with self.lock:
            if self.is_retired or self.false_alarms >= _MOST_FALSE_ALARMS:
                return False
            basis, watches = _settings.basis_of(self.kernel)
            if basis != self.basis:
                return False
            asking, found = Asking({}), []
            for question, form in self.forms.items():
                if asking.answer(question) != form or (own := self._watches_of(question, asking)) is None:
                    return False
                found.append(own)
            footprints = [self.watches[at] for (is_traced, *_), at in self._watch_positions.items() if is_traced]
            self.false_alarms += not _core.watches_hold(footprints)
            self.values.update({question: asking.value(question) for question in self.forms})
            self.watches[:], self._watch_positions = watches, {}
            for direct, traced in found:
                self._add_watches(direct, traced)
            return True

    # Settling questions

    def question(self, key: object, function: Callable[..., Any], operands: Sequence[Any], **kind: bool) -> Question:
        if key not in self._questions:
            self._questions[key] = Question(function, operands, **kind)
            if len(self._questions) > _MOST_QUESTIONS:
                self.retire()
        return self._questions[key]

    def _is_settled(self, operand: object) -> bool:
        if not isinstance(operand, Question) or operand in self.values:
            return True
        return operand.is_part and all(map(self._is_settled, operand.operands))

    def _watches_of(self, question: Question, asking: Asking) -> tuple[list[Watch], list[Watch]] | None:
        """Those on what the compiler was shown, and those on what Python could read to give it."""
        reads = [] if question.is_part else asking.watches(question, self.traces)
        if reads is None:
            return None
        shown: list[Watch] = []
        form_of(asking.value(question), shown)
        is_direct = question.function in (read_attribute, _questions.read_global)
        return (shown + reads, []) if is_direct else (shown, reads)

    def _add_watches(self, direct: list[Watch], traced: list[Watch]) -> None:
        for is_traced, watches in enumerate((direct, traced)):
            for watch in watches:
                kind, holder, key, _ = watch
                position = self._watch_positions.setdefault((is_traced, kind, id(holder), key), len(self.watches))
                if position == len(self.watches):
                    self.watches.append(watch)
                elif is_traced:  # what helpers do to their own state, such as filling a cache, is no change
                    self.watches[position] = watch

    def settle(self, question: Question, asking: Asking, form: Form) -> bool:
        can_settle = question not in self.open and all(map(self._is_settled, question.operands))
        watches = self._watches_of(question, asking) if can_settle and not isinstance(form, Refusal) else None
        if watches is None:
            self.open.add(question)
            return False
        self._add_watches(*watches)
        self.values[question], self.forms[question] = asking.value(question), form
        return True

    # What the compiler is shown, and what it shows

    def _number(self, question: Question) -> int:
        if not question.number:
            question.number = len(self._objects)
            self._objects.append(question)
        return question.number

    def _scope(self, function: Identity) -> str:
        """To the compiler, the globals and closure of each jit function are a module."""
        name = self._scope_names.setdefault(function, f"{function.value.__name__}#{len(self._scope_names)}")
        self._scopes[name] = function.value
        if len(self._scopes) > _MOST_PROGRAMS:
            self.retire()
        return name

    def show(self, form: Form, question: Question) -> object:
        """An answer, as the launch path reads it."""
        kind = form[0]
        if isinstance(form, Refusal) or form is _forms.ABSENT:
            return form if isinstance(form, Refusal) else NotImplemented
        if kind is _forms.OBJECT:
            value = (self.show(form[2], question),) if form[2] else ()
            return _core.OBJECT, self._number(question), form[1], *value
        if kind is _forms.TUPLE:
            members = (self._show_member(member, question, index) for index, member in enumerate(form[1]))
            return (_core.CALL, form[2], *members) if form[2] else tuple(members)
        if kind is _forms.JIT:
            return Function(self._scope(form[1]), _ITSELF)
        if kind is int and not -(1 << 63) <= form[1] < 1 << 64:
            return _core.CALL, Function("builtins", "int"), str(form[1])
        return float.fromhex(form[1]) if kind is _forms.FLOAT else form[1]

    def _show_member(self, form: Form, whole: Question, index: int) -> object:
        if form[0] in (_forms.OBJECT, _forms.TUPLE):
            whole = self.question((whole, index), operator.getitem, (whole, index), is_part=True)
        return self.show(form, whole)

    def operand(self, shown: Any) -> object:
        """What the compiler has shown, or the question that gives it."""
        if isinstance(shown, Function) and shown.module in self._scopes:
            return self._scopes[shown.module]
        if isinstance(shown, (Function, Module)):
            return Question(_questions.language_name, (self.package, *shown[:2]), is_part=True)
        if not isinstance(shown, tuple):
            return shown
        mark = shown[0] if shown and isinstance(shown[0], str) else None
        if mark == _core.OBJECT:
            return self._objects[shown[1]]
        function, members = (_questions.made_by, shown[1:]) if mark == _core.CALL else (_questions.kernel_tuple, shown)
        return Question(function, [self.operand(member) for member in members], is_part=True)

    def meaning(self, module: str, name: str) -> Question | Function | None:
        """Of a name in any module but the kernel's own."""
        if module == _CONSTANTS:
            return self._objects[int(name)]
        if module == _core.LIVE_MODULE:
            return self.question((module, name), operator.getitem, (LIVE_ARGUMENTS, int(name)), is_part=True)
        function = self._scopes.get(module)
        if function is not None and name == _ITSELF:
            text = self.question((module, name), read_attribute, (function, "_src"))
            self.settle(text, asking := Asking(self.values), asking.answer(text))
            source = source_of(function)
            return Function(module, source.name, f"@{_JIT}\n{source.text}", source.path, source.line - 1)
        if function is not None:
            return self.question((module, name), _questions.read_global, (function, name))
        if module in sys.modules and not library_name(module):  # that a kernel imports in its own body
            return self.question((module, name), read_attribute, (sys.modules[module], name))
        return None

    # Arguments

    def adapt(self, parameter: str, value: Any, is_constexpr: bool) -> object:
        """An argument in the forms that the launch path reads."""
        if is_constexpr:
            return self._constant(value)
        try:
            return self._run_time_value(value)
        except (TypeError, ValueError, BufferError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"argument `{parameter}`: {error}").with_traceback(error.__traceback__) from None

    def _run_time_value(self, value: Any) -> object:
        if is_a(value, "TensorDescriptor"):
            block = self._named(tuple(map(operator.index, value.block_shape)))
            geometry = (tuple(value.shape), tuple(value.strides), block, value.padding)
            return _core.CALL, Function("triton.language", "make_tensor_descriptor"), value.base, *geometry
        if is_a(value, "constexpr", "dtype"):
            return self._named(unwrapped(value))
        if (number := _forms.plain_number(value)) is not None:
            return number
        if buffer := _arrays.as_buffer(value):
            return buffer
        if isinstance(value, tuple):
            maker = (_core.CALL, self._named(type(value), Identity(type(value)))) if hasattr(value, "_fields") else ()
            return (*maker, *value)
        if isinstance(value, str) or callable(value):
            return self._named(value)
        raise TypeError(f"a kernel takes arrays, numbers, tuples and tensor descriptors, not {type(value).__name__}")

    def _constant(self, value: Any) -> object:
        if is_a(value, "constexpr"):
            return value.value
        if is_a(value, "dtype") and isinstance(shown := form_of(value)[1], Type):
            adapted: object = shown
        else:
            adapted = self._named(value)
        if not isinstance(adapted, Live) and len(self._adapted) < _MOST_PROGRAMS:
            self._adapted[id(value)] = (adapted, value)
        return adapted

    def _named(self, value: Any, key: object = None) -> Function | Live:
        """A name for a constant, by which the compiler asks for it. A number inside a run-time argument needs one too,
        since it would otherwise be a run-time value itself."""
        key = key or fixed_key(value)
        if key is None:
            return Live(value)
        with self.lock:
            question = self.question((_CONSTANTS, key), _questions.itself, (value,), is_part=True)
            return Function(_CONSTANTS, str(self._number(question)))


class _Host:
    """Answers the compiler for one Program."""

    def __init__(self, snapshot: Snapshot, mode: int, asking: Asking) -> None:
        self.snapshot, self.mode, self.asking = snapshot, mode, asking
        self.answers: dict[Question, Form] = {}  # to open questions
        self._branch: _Branch | None = None
        self.wrap = snapshot.wrap
        self._own_module: str | None = None
        source, (options, defines) = snapshot.source, _settings.compile_options(snapshot.basis, mode)
        text = "\n" * (source.line - 2) + f"@{_JIT}({options})\n{source.text}"
        self.program = _core.Program(source.path, text, source.name, self, defines)

    def hang_from(self, root: _Branch) -> None:
        self._branch = root
        root.hosts.append(self)
        for question, form in self.answers.items():
            self._descend(question, form)

    def _descend(self, question: Question, form: Form) -> None:
        if self._branch:
            self._branch.hosts.remove(self)
            self._branch = self._branch.questions.setdefault(question, {}).setdefault(form, _Branch())
            self._branch.hosts.append(self)
            if self.snapshot.shortcuts.get(self.mode) is self.program:
                del self.snapshot.shortcuts[self.mode]

    def _answer(self, question: Question) -> object:
        snapshot = self.snapshot
        form = snapshot.forms.get(question) or self.answers.get(question)
        if form is None:
            form = self.asking.answer(question)
            if not snapshot.settle(question, self.asking, form):
                self.answers[question] = form
                self._descend(question, form)
        return snapshot.show(form, question)

    def resolve(self, module: str, name: str) -> object:
        snapshot = self.snapshot
        if name == _JIT:
            return Function("triton", "jit")
        self._own_module = self._own_module or module  # the compiler starts by asking it for the kernel
        with snapshot.lock:
            if module != self._own_module:
                meaning = snapshot.meaning(module, name)
            elif name != snapshot.source.name:
                meaning = snapshot.question(name, _questions.read_global, (snapshot.kernel, name))
            else:
                meaning = None
            answer = self._answer(meaning) if isinstance(meaning, Question) else meaning or NotImplemented
        if isinstance(answer, Refusal):
            raise new_error(CompilationError, f"`{name}` cannot be read: {answer.message}")
        return answer

    def ask(self, kind: str, shown: tuple[Any, ...]) -> object:
        snapshot = self.snapshot
        with snapshot.lock:
            if kind == "call":
                callee, positional, keywords = shown
                capability, names = self.mode >> _core.CAPABILITY_SHIFT, tuple(name for name, _ in keywords)
                shown = (callee, *positional, *(value for _, value in keywords))
                function, fixed = _questions.call, [capability, names]
            else:
                operations = _questions.UNARY_OPERATIONS if len(shown) == 1 else _questions.BINARY_OPERATIONS
                function, fixed = operations[kind], []
            operands = [*fixed, *map(snapshot.operand, shown)]
            return self._answer(snapshot.question((function, repr((fixed, shown))), function, operands))


class Snapshots:
    """A kernel keeps its latest few, so that a global which goes back and forth compiles only once."""

    def __init__(self, kernel: Any, wrap: Callable[..., object]) -> None:
        self.kernel, self.wrap = kernel, wrap
        self.recent: list[Snapshot] = []  # the latest first

    def look(self) -> Outlook:
        """The outlook of one that is true."""
        recent = self.recent
        snapshot = next((each for each in recent if _core.watches_hold(each.watches)), None)
        if not snapshot and recent and recent[0].renew():
            snapshot = recent[0]
        if not snapshot:
            traces = not recent or (recent[0].traces and recent[0].false_alarms < _MOST_FALSE_ALARMS)
            snapshot = Snapshot(self.kernel, self.wrap, traces)
        others = [each for each in recent if each is not snapshot and not each.is_retired]
        self.recent = [snapshot, *others][:_MOST_SNAPSHOTS]
        return snapshot.outlook


def _package_of(kernel: Any) -> str:
    """Whose types the kernel's helpers compare with: those of the language that its file imports."""
    for value in list(kernel.fn.__globals__.values()):
        if type(value) is type(sys) and library_name(value.__name__):
            return value.__name__.partition(".")[0]
    return "tilec" if isinstance(kernel, _core.Kernel) else "triton"


_core.configure(
    {
        **{name: getattr(_values, name) for name in ("Buffer", "Function", "Live", "Module", "Refusal", "Type")},
        "missing": _values.MISSING,
        "live_classes": _forms.LIVE_CLASSES,
        "tensor_streams": _arrays.TENSOR_STREAMS,
        "tensor_dtypes": _arrays.TENSOR_DTYPES,
        "default_place": _devices.default_place,
        "simulator_settings": _devices.simulator_settings,
        "flags_for": _settings.flags_for,
    }
)
