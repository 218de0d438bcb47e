"""The image that a harness gives its agent, for a census to look into."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from auditor.experiment.case_logs import CaseLogs
from auditor.experiment.installs import harness_install
from auditor.experiment.session import Session
from auditor.experiment.steps import StepRunner
from auditor.experiment.tasks.builds import prepare_build, run_build, task_images
from auditor.experiment.tasks.trials import Trials
from auditor.harnesses.task_files import TaskFiles
from auditor.index.view import View
from auditor.model.case import Case
from auditor.model.errors import NoHarnessImage
from auditor.model.task import TaskPart
from auditor.runtimes.interface import Access, Sandbox, Snapshot


def has_agent_image(case: Case) -> bool:
    return bool(case.task or (case.scripts and case.scripts.images))


def open_agent_image(session: Session, case: Case, logs: CaseLogs) -> AbstractContextManager[Sandbox]:
    """Pull or build the image, and open it as an agent would find it. Raise NoHarnessImage if it cannot be had."""
    return _open_task_image(session, case, logs) if case.task else _open_harness_image(session, case)


@contextmanager
def _open_harness_image(session: Session, case: Case) -> Iterator[Sandbox]:
    runtime, install = session.runtime, harness_install(case)
    with runtime.open(replace(install.base(runtime), root=None), Access.ROOT) as sandbox:
        yield sandbox
    runtime.release(install.own_images)


@contextmanager
def _open_task_image(session: Session, case: Case, logs: CaseLogs) -> Iterator[Sandbox]:
    files = TaskFiles.of(case)
    image = files.task.environment
    with session.runtime.open(_built(session, case, logs), Access.ROOT) as sandbox:
        folder = files.folder / image.folder
        sandbox.put({f"{image.workdir or ''}/{name}": folder / name for name in image.uploads})
        yield sandbox


def _built(session: Session, case: Case, logs: CaseLogs) -> Snapshot:
    files, images = TaskFiles.of(case), task_images(session.runtime)
    image = files.task.environment
    with session.proxy.grant(View()) as grant:
        trials = Trials(StepRunner(session, logs, case.id, "image"), images, files, grant)
        step = run_build(
            trials, prepare_build(images, files, image, case.python)[0], image, TaskPart.ENVIRONMENT
        )
    if step.exit_code:
        raise NoHarnessImage(f"The task's image does not build. See {logs.path(step.log)}.")
    return trials.snapshots[image.folder]
