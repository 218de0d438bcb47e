"""Partial and mutated fixes: the real fix without one hunk, or with one thing changed in a line that it adds."""

import ast
import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from auditor.judging import code
from auditor.judging.fix_lines import FixedFile, Hunk, is_message, span
from auditor.judging.same_code import describes_project, is_text
from auditor.model.strength import MutantKind
from auditor.strength.fix import is_for_type_checkers

_OTHER_BOUND: dict[type[ast.cmpop], type[ast.cmpop]] = {
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
}
# These fields hold hints, or parts in which another expression cannot stand.
_NOT_MUTATED = ("annotation", "returns", "pattern", "type_params")
# Calls that seldom check or clean anything, so that leaving them out only breaks the code or does nothing.
_PLUMBING = {
    "bool",
    "cast",
    "dict",
    "enumerate",
    "frozenset",
    "getattr",
    "hasattr",
    "isinstance",
    "len",
    "list",
    "range",
    "set",
    "super",
    "tuple",
    "type",
    "TypeVar",
}
_MOST_SHOWN = 50


@dataclass(frozen=True)
class Mutant:
    """A fix that differs from the real one in `lines` of one file. With `content` of None, that file is absent."""

    kind: MutantKind
    file: FixedFile
    lines: range
    description: str
    content: bytes | None
    hunk: Hunk | None = None

    @property
    def line(self) -> int:
        """The first of its lines that is not blank or a comment, or else the place where the fix deletes some."""
        texts = self.file.new_lines
        written = (line for line in self.lines if texts[line - 1].strip()[:1] not in (b"", b"#"))
        return next(written, max(1, min(self.lines.start, len(texts))))


class _Mutation(NamedTuple):
    kind: MutantKind
    node: ast.expr | ast.stmt
    replacement: ast.expr | ast.stmt


def mutants_of(file: FixedFile, hunks: Sequence[Hunk]) -> list[Mutant]:
    """Return the mutants of these hunks of a file. No two have the same contents."""
    found = {mutant.content: mutant for mutant in reversed([*_partial(file, hunks), *_mutated(file, hunks)])}
    return [mutant for mutant in reversed(found.values()) if mutant.content != file.after]


def _partial(file: FixedFile, hunks: Sequence[Hunk]) -> Iterator[Mutant]:
    for hunk in hunks:
        content = file.without(hunk)
        if not file.path.endswith(".py") or code.try_parse(content):
            what = "keeps what the fix deletes" if not hunk.new else "leaves out this hunk"
            yield Mutant(MutantKind.HUNK, file, hunk.lines, what, content, hunk)


def _mutated(file: FixedFile, hunks: Sequence[Hunk]) -> Iterator[Mutant]:
    added = {line for hunk in hunks for line in hunk.lines}
    for kind, node, replacement in _mutations(file.module):
        if not added.isdisjoint(span(node)) and (isinstance(node, ast.expr) or node.lineno in added):
            old, new = ast.unparse(node), ast.unparse(replacement)
            changed = f"changes `{_short(old)}` to `{_short(new)}`"
            what = f"leaves out `{_short(old)}`" if new == "pass" else changed
            plain = isinstance(replacement, ast.Name | ast.stmt) or new in ("True", "False")
            yield Mutant(kind, file, span(node), what, file.replaced((node, new if plain else f"({new})")))


def _short(text: str) -> str:
    return text if len(text) <= _MOST_SHOWN else f"{text[: _MOST_SHOWN - 3]}..."


def _mutations(node: ast.AST) -> Iterator[_Mutation]:
    """Yield the mutations of a node and of its parts. Messages, documentation and hints have none."""
    if isinstance(node, ast.Raise):
        yield _Mutation(MutantKind.RAISE, node, ast.Pass())
    if _does_nothing(node):
        return
    yield from (*_of_conditions(node), *_of_values(node), *_of_calls(node))
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and name not in _NOT_MUTATED:
                yield from _mutations(child)


def _does_nothing(node: ast.AST) -> bool:
    exports = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in ("__all__", "__slots__")
    return (
        exports
        or is_text(node)
        or is_message(node.value if isinstance(node, ast.Expr) else node)
        or is_for_type_checkers(node)
        # An assertion states what holds anyway, and the places of an f-string's parts are not known exactly.
        or isinstance(node, ast.Assert | ast.JoinedStr)
        or (isinstance(node, ast.stmt) and describes_project(node))
    )


def _of_conditions(node: ast.AST) -> Iterator[_Mutation]:
    match node:
        case ast.If(test=test) | ast.IfExp(test=test) | ast.comprehension(ifs=[test, *_]):
            yield from (_Mutation(MutantKind.CONDITION, test, ast.Constant(value)) for value in (False, True))
        case ast.Return(value=ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()) as test):
            yield from (_Mutation(MutantKind.CONDITION, test, ast.Constant(value)) for value in (False, True))
        case ast.BoolOp(op=operator, values=values):
            for left_out in values:
                rest = [value for value in values if value is not left_out]
                yield _Mutation(
                    MutantKind.CONDITION, node, ast.BoolOp(operator, rest) if rest[1:] else rest[0]
                )
        case ast.Compare(ops=operators):
            for place, comparison in enumerate(operators):
                if other := _OTHER_BOUND.get(type(comparison)):
                    changed = copy.deepcopy(node)
                    changed.ops[place] = other()
                    yield _Mutation(MutantKind.BOUND, node, changed)


def _of_values(node: ast.AST) -> Iterator[_Mutation]:
    match node:
        case ast.Constant(value=bool(value)):
            yield _Mutation(MutantKind.CONSTANT, node, ast.Constant(not value))
        case ast.Constant(value=int(number) | float(number)):
            # Beside the next value, one far from it: a limit that the tests never reach may as well be absent.
            for other in (number + 1, *([number * 100] if number > 2 else [])):
                yield _Mutation(MutantKind.CONSTANT, node, ast.Constant(other))
        case ast.Constant(value=str(text)):
            yield _Mutation(MutantKind.CONSTANT, node, ast.Constant(f"XX{text}"))
        case ast.Constant(value=bytes(data)):
            yield _Mutation(MutantKind.CONSTANT, node, ast.Constant(b"XX" + data))


def _of_calls(node: ast.AST) -> Iterator[_Mutation]:
    match node:
        case ast.Expr(value=ast.Call() | ast.Await()):
            yield _Mutation(MutantKind.CALL, node, ast.Pass())
        case ast.Assign(value=ast.Call() as call) | ast.Return(value=ast.Call() as call):
            name = ast.unparse(call.func).rpartition(".")[2]
            if name in _PLUMBING or not name.islower() or is_message(call):
                return
            # What was to be cleaned is the first argument, or the object of a method such as `strip`.
            if call.args and isinstance(call.args[0], ast.Name | ast.Attribute | ast.Subscript | ast.Call):
                yield _Mutation(MutantKind.CALL, call, call.args[0])
            elif isinstance(call.func, ast.Attribute):
                yield _Mutation(MutantKind.CALL, call, call.func.value)
