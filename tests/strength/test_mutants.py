"""Which partial and mutated fixes are made, and which changes are passed over."""

import ast
from textwrap import dedent

import pytest

from auditor.judging.fix_lines import FixedFile
from auditor.strength.fix import effective_hunks
from auditor.strength.marked_diff import marked_diff
from auditor.strength.mutants import mutants_of

BEFORE = "def read(path, size):\n    log(path)\n    return open(path)\n"


def mutants(after, before=BEFORE, path="gate.py"):
    file = FixedFile(path, before and before.encode(), after and dedent(after).encode())
    return mutants_of(file, effective_hunks(file))


def test_conditions_bounds_constants_raises_and_calls_are_mutated_and_messages_are_not():
    after = """\
        def read(path, size):
            if "é.." in path or size > 10:
                raise ValueError("too long: %d" % 10)
            log(path)
            path = clean(path)
            return open(path)
    """
    found = mutants(after)
    assert sorted((each.line, each.kind, each.description) for each in found) == [
        (2, "bound", "changes `size > 10` to `size >= 10`"),
        (2, "condition", "changes `'é..' in path or size > 10` to `'é..' in path`"),
        (2, "condition", "changes `'é..' in path or size > 10` to `False`"),
        (2, "condition", "changes `'é..' in path or size > 10` to `True`"),
        (2, "condition", "changes `'é..' in path or size > 10` to `size > 10`"),
        (2, "constant", "changes `'é..'` to `'XXé..'`"),
        (2, "constant", "changes `10` to `1000`"),
        (2, "constant", "changes `10` to `11`"),
        (2, "hunk", "leaves out this hunk"),
        (3, "raise", "leaves out `raise ValueError('too long: %d' % 10)`"),
        (5, "call", "changes `clean(path)` to `path`"),
        (5, "hunk", "leaves out this hunk"),
    ]
    assert all(ast.parse(each.content) for each in found)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    log(path)\n", "    # Why.\n    log(  path)\n"),
        ("    log(path)\n", '    """Read it."""\n    log(path)\n'),
        ("def read(path, size):", "import os\ndef read(path: os.PathLike, size: int) -> str:"),
        ("def read", "__version__ = '2.0'\ndef read"),
        ("def read", "if TYPE_CHECKING:\n    import os\ndef read"),
    ],
)
def test_a_change_that_does_nothing_has_no_mutant(old, new):
    assert mutants(BEFORE.replace(old, new)) == []


def test_a_renamed_local_has_no_mutant_and_a_swapped_import_has():
    assert mutants("def f():\n    b = 1\n    return b\n", "def f():\n    a = 1\n    return a\n") == []
    assert len(mutants("from safe import load\nload()\n", "from plain import load\nload()\n")) == 1


def test_data_and_deletions_are_left_out_too():
    assert [each.content for each in mutants("a\nb\nc\n# why\n", "a\nc\n", "words.txt")] == [b"a\nc\n# why\n"]
    assert [each.content for each in mutants(None)] == [BEFORE.encode()]


def test_a_line_is_marked_by_its_worst_result():
    after = BEFORE.replace("log(path)", "assert size\n    log(path)\n    check(path)\n    other()").encode()
    file = FixedFile("gate.py", BEFORE.encode(), after)
    tried = [(each, "check" not in each.description) for each in mutants_of(file, file.hunks)]
    lines = marked_diff(file, file.hunks, tried, unrun={5}).lines
    assert [(each.sign, each.line, each.mark) for each in lines] == [
        (" ", 1, None),
        ("+", 2, "tested"),
        (" ", 3, None),
        ("+", 4, "unnoticed"),
        ("+", 5, "unrun"),
        (" ", 6, None),
    ]
