"""The ordered table of rules. Exceptions are tried from the last one back; the first row that fits wins."""

from auditor.judging.causes.rules import dependencies, installs, interpreter, machine, runners

RULES = (*machine.RULES, *interpreter.RULES, *installs.RULES, *runners.RULES, *dependencies.RULES)
