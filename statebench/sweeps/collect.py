"""Gathering a sweep's stored results into one table and its figures."""

import dataclasses
from contextlib import suppress

from statebench.config.settings import Target
from statebench.evaluation.cells import cells_for
from statebench.evaluation.store import Result
from statebench.evaluation.trained import stored_results
from statebench.reports.report import where_to_look, write_report
from statebench.runs.folder import RunFolder
from statebench.runtime.errors import UserError
from statebench.runtime.files import write_atomically
from statebench.sweeps.manifest import Entry, Sweep
from statebench.sweeps.sbatch import active_jobs
from statebench.sweeps.status import record_failure, status_of

UNFINISHED = "unfinished.txt"


def collect(sweep: Sweep) -> None:
    """Write what there is. Then raise, naming the runs, if any did not finish."""
    jobs = active_jobs(sweep)
    results, problems = [], []
    for entry in sweep.entries:
        status = status_of(sweep, entry, jobs)
        excuse = ": ".join(filter(None, [status.state, status.reason]))
        found = results_of(sweep, entry, excuse)
        results += found
        if status.state == "finished" and any(r.status.startswith("missing") for r in found):
            excuse = "some of its stored files are missing or damaged"
            record_failure(sweep, entry, excuse)  # so that repeating the sweep starts it again
        if excuse != "finished":
            problems.append(f"{entry.name}: {excuse} (see {sweep.log_file(entry)})")

    if results:
        write_report(sweep.folder, results, sweep.entries[-1].configs[0].plot)
        print(where_to_look(sweep.folder))
    (sweep.folder / UNFINISHED).unlink(missing_ok=True)
    if problems:
        listing = "\n".join(problems)
        write_atomically(sweep.folder / UNFINISHED, listing + "\n")
        raise UserError(f"{len(problems)} of {len(sweep.entries)} runs did not finish:\n{listing}")


def results_of(sweep: Sweep, entry: Entry, excuse: str) -> list[Result]:
    results = []
    folder = RunFolder(sweep.run_folder(entry))
    for config in sweep.configs(entry):
        if config.train.evaluate:
            with suppress(UserError):  # scores are filed under the variant that the run began with
                config = dataclasses.replace(config, variant=folder.read().config.variant)
            vocabulary = config.problem().vocabulary
            cells = cells_for(config, vocabulary, Target.all_of(config), config.eval)
            status = f"missing: the run is {excuse}"
            results += stored_results(folder, config, cells, status)
    return [dataclasses.replace(each, searched=entry.searched) for each in dict.fromkeys(results)]
