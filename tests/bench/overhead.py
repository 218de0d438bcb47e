"""The time that a probe or a failed candidate takes beyond its tests, read from the stamps in a run's logs."""

from dataclasses import dataclass
from datetime import datetime

from auditor.model.case import Phase


@dataclass(frozen=True)
class Span:
    folder: str
    name: str
    start: float
    end: float

    @property
    def is_test(self):
        return self.name.partition(".")[0] in set(Phase)


def spans(run_folder):
    for log in run_folder.rglob("*.log"):
        lines = log.read_bytes().splitlines()
        start, end = (datetime.fromisoformat(lines[place][:24].decode()).timestamp() for place in (0, -1))
        yield Span(log.parent.name, log.stem, start, end)


def beyond_tests(run_folder, folders):
    """Return the seconds that each of these log folders took while none of its tests ran.

    Its time begins as the folder before it ends, so it includes the resolves in `bisect` that led to it.
    """
    logs = [span for span in spans(run_folder) if span.folder != "bisect"]
    seconds = []
    for folder in folders:
        own = sorted((span for span in logs if span.folder == folder), key=lambda span: span.start)
        reached = max((span.end for span in logs if span.end <= own[0].start), default=own[0].start)
        idle = 0.0
        for test in (span for span in own if span.is_test):
            idle += max(0.0, test.start - reached)
            reached = max(reached, test.end)
        seconds.append(idle + max(span.end for span in own) - reached)
    return seconds
