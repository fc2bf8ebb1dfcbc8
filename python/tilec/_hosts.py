"""Answers the compiler for one Program, and keeps that Program's place in the tree of open questions."""

from __future__ import annotations

from _thread import get_ident
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tilec import _core, _questions, _settings
from tilec._forms import Form
from tilec._questions import Asking, Question
from tilec._sources import source_of
from tilec._values import Function, Refusal
from tilec._vocabulary import ITSELF
from tilec.errors import CompilationError, new_error

if TYPE_CHECKING:
    from tilec._snapshots import Snapshot

_JIT = "__jit__"  # the name under which the compiler finds the decorator


class Branch:
    """A place in the tree of open questions."""

    __slots__ = ("hosts", "questions")

    def __init__(self) -> None:
        self.hosts: list[Host] = []  # whose answers are exactly those on the way here
        self.questions: dict[Question, dict[Form, Branch]] = {}

    def find(self, asking: Asking) -> Host | None:
        """Of those whose answers all hold, one that has the most, and so the most code."""
        found, pending = None, [self]
        while pending:
            branch = pending.pop()
            found = branch.hosts[0] if branch.hosts else found
            for question, answers in branch.questions.items():
                if following := answers.get(asking.answer(question)):
                    pending.append(following)
        return found


class Host:
    def __init__(self, snapshot: Snapshot, mode: int, asking: Asking) -> None:
        self.snapshot, self.mode, self.asking = snapshot, mode, asking
        self.answers: dict[Question, Form] = {}  # to open questions
        self._branch: Branch | None = None
        self.wrap = snapshot.wrap
        self._own_module: str | None = None
        self._calls: dict[int, Counter[Question]] = {}  # by thread, those that its compile has made
        source, (options, defines) = snapshot.source, _settings.compile_options(snapshot.basis, mode)
        text = "\n" * (source.line - 2) + f"@{_JIT}({options})\n{source.text}"
        is_first = not snapshot.program_count
        reason = snapshot.reason if is_first else "a constant, what Python answers, the target or `debug` is new"
        self.program = _core.Program(source.path, text, source.name, self, defines, reason)

    def hang_from(self, root: Branch) -> None:
        self._branch = root
        root.hosts.append(self)
        for question, form in self.answers.items():
            self._descend(question, form)

    def _descend(self, question: Question, form: Form) -> None:
        if self._branch:
            self._branch.hosts.remove(self)
            self._branch = self._branch.questions.setdefault(question, {}).setdefault(form, Branch())
            self._branch.hosts.append(self)
            if self.snapshot.shortcuts.get(self.mode) is self.program:
                del self.snapshot.shortcuts[self.mode]

    def _known_form(self, question: Question) -> Form | None:
        return self.snapshot.forms.get(question) or self.answers.get(question)

    def _answer(self, question: Question) -> object:
        form = self._known_form(question)
        if form is None:
            form = self.asking.answer(question)
            if not self.snapshot.settle(question, self.asking, form):
                self.answers[question] = form
                self._descend(question, form)
        return self.snapshot.vocabulary.show(form, question)

    def _meaning(self, module: str, name: str) -> object:
        snapshot, vocabulary = self.snapshot, self.snapshot.vocabulary
        self._own_module = self._own_module or module
        if module == self._own_module and name == snapshot.source.name:  # with which every compile starts
            self._calls[get_ident()] = Counter()
            return NotImplemented
        if module == self._own_module:
            return self._answer(vocabulary.question(name, _questions.read_global, (snapshot.kernel, name)))
        question = vocabulary.meaning(module, name)
        answer = self._answer(question) if question else NotImplemented
        if name != ITSELF:
            return answer
        source = source_of(vocabulary.scopes[module], str(answer))
        return Function(module, source.name, f"@{_JIT}\n{source.text}", source.path, source.line - 1)

    def resolve(self, module: str, name: str) -> object:
        with self.snapshot.lock:
            answer = Function("triton", "jit") if name == _JIT else self._meaning(module, name)
        if isinstance(answer, Refusal):
            raise new_error(CompilationError, f"`{name}` cannot be read: {answer.message}")
        return answer

    def _question(self, function: Callable[..., Any], fixed: tuple[Any, ...], shown: tuple[Any, ...]) -> Question:
        vocabulary = self.snapshot.vocabulary
        operands = [*fixed, *map(vocabulary.operand, shown)]
        return vocabulary.question((function, repr((fixed, shown))), function, operands)

    def _call(self, callee: Any, positional: tuple[Any, ...], keywords: tuple[Any, ...]) -> Question:
        """A call that is repeated is the same question, unless the helper keeps count, and answers differently."""
        fixed = (self.mode >> _core.CAPABILITY_SHIFT, tuple(name for name, _ in keywords))
        first = self._question(_questions.call, fixed, (callee, *positional, *(value for _, value in keywords)))
        calls = self._calls.setdefault(get_ident(), Counter())
        calls[first] += 1
        if calls[first] == 1 or first in self.snapshot.steady:
            return first
        again = self.snapshot.vocabulary.question((first, "again", calls[first]), first.function, first.operands)
        if calls[first] == 2 and not self._known_form(again) and self.asking.answer(again) == self._known_form(first):
            self.snapshot.steady.add(first)
            return first
        return again

    def ask(self, kind: str, shown: tuple[Any, ...]) -> object:
        operations = _questions.UNARY_OPERATIONS if len(shown) == 1 else _questions.BINARY_OPERATIONS
        with self.snapshot.lock:
            return self._answer(self._call(*shown) if kind == "call" else self._question(operations[kind], (), shown))
