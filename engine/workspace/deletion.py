"""Deleting a run, a cohort or scored samples, with everything else in the data folder that holds their values."""

import filecmp

from markerloom.engine.core.errors import InputError
from markerloom.engine.core.storage import data_folder, remove_folder
from markerloom.engine.runs.folder import journal_folder
from markerloom.engine.workspace.batches import stored_batches
from markerloom.engine.workspace.cohorts import StoredCohort
from markerloom.engine.workspace.history import damaged_runs, history
from markerloom.engine.workspace.jobs import Job, jobs_lock
from markerloom.engine.workspace.laboratories import stored_laboratories


def delete_run(identifier: str) -> None:
    """Delete a run with its unfinished fits, log, laboratories and scored samples. An unknown id deletes nothing."""
    with jobs_lock():
        entries = history()
        if identifier not in entries and identifier not in damaged_runs():
            return
        if identifier in entries and entries[identifier].status.is_active:
            raise InputError("That run is under way. Cancel it first.")
        job = Job(identifier)
        scored = [batch.folder for batch in stored_batches() if batch.note.run == identifier]
        scored += [each.folder for each in stored_laboratories() if each.note.run == identifier]
        for folder in [*scored, journal_folder(job.run_folder), job.run_folder, job.folder]:
            remove_folder(folder)
        job.log.unlink(missing_ok=True)


def delete_cohort(cohort: StoredCohort) -> None:
    """Delete a cohort and the uploads that it was imported from. Its runs stay, as they need no cohort."""
    with jobs_lock():
        if any(entry.cohort == cohort.id and entry.status.is_active for entry in history().values()):
            raise InputError("A run on this cohort is under way. Wait for it, or cancel it first.")
        own = [file for name in cohort.overview.files.values() if (file := cohort.folder / name).is_file()]
        for upload in list(data_folder("uploads").glob("[!.]*/*")):
            if any(filecmp.cmp(upload, file, shallow=False) for file in own):
                remove_folder(upload.parent)
        remove_folder(cohort.folder)
