"""Say what the seconds of a run went to, from the stamps in its logs.

python -m tests.bench.activities RUN_FOLDER
"""

import sys
from collections import Counter
from itertools import pairwise
from pathlib import Path

from tests.bench.overhead import spans

_RESOLVING = ("uv", "pip-compile", "tools", "metadata-fixed", "metadata-vulnerable")
_FLIP_CHECKS = ("alone", "control", "company")
# Where steps of several kinds run at once, the time counts for the first of these.
ACTIVITIES = ("tests", "flip checks", "installs", "resolves", "between steps")


def activity(span):
    name, *roles = span.name.split(".")
    if span.is_test:
        return "flip checks" if set(roles) & set(_FLIP_CHECKS) else "tests"
    return "resolves" if name in _RESOLVING else "installs"


def profile(run_folder):
    """Return the seconds of each activity, from the first step of a run to its last."""
    steps, seconds = list(spans(run_folder)), Counter()
    for start, end in pairwise(sorted({moment for step in steps for moment in (step.start, step.end)})):
        running = [activity(step) for step in steps if step.start <= start < step.end]
        seconds[min(running, key=ACTIVITIES.index, default="between steps")] += end - start
    return {name: seconds[name] for name in ACTIVITIES}


if __name__ == "__main__":
    for name, seconds in profile(Path(sys.argv[1])).items():
        print(f"{seconds:7.1f}  {name}")
