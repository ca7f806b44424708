"""What is checked about a run before any of it is done."""

from statebench.config.settings import RunConfig, Target
from statebench.evaluation.cells import cells_for
from statebench.evaluation.precision import check_precision
from statebench.runs.folder import RunFolder
from statebench.runs.provenance import check_unchanged, code_of_run
from statebench.runs.weights import build_model
from statebench.runtime.errors import UserError
from statebench.tasks import TaskError
from statebench.tasks.scratchpad import lengthening
from statebench.training.curriculum import Planner
from statebench.training.init_from import initial_model
from statebench.training.model_checks import check_size, sample_mixers
from statebench.training.optimizers import declaring_matters
from statebench.training.packing import check_window
from statebench.training.wandb_mirror import check_credentials


def check_run(config: RunConfig) -> None:
    """Raise now what would otherwise go wrong during the run. This writes nothing."""
    problem, longest = config.problem(), config.train.lengths[-1]
    try:
        for length in config.train.lengths:
            problem.check_length(length)
    except TaskError as error:
        raise UserError(f"train.lengths: {error}") from None
    Planner(problem, config.train, config.seed)  # refuses a stage that has no programs
    if config.train.supervision not in ("answer", "all") and not problem.has_dense_labels:
        raise UserError(
            f"train.supervision={config.train.supervision} needs dense labels, and "
            f"task={problem.task.name} gives no trace; choose answer or all"
        )
    if config.train.supervision in ("state", "scratchpad") and not problem.registers:
        raise UserError(
            f"train.supervision={config.train.supervision} needs a fixed set of registers, which "
            f"task={problem.task.name} lacks; choose written, answer or all"
        )
    if config.train.pad_every and config.mixture:
        raise UserError("train.supervision=scratchpad takes one task, level and format, not a list")
    if config.train.pad_every and lengthening(problem, config.train.pad_every, longest) == 1:
        raise UserError(
            f"train.scratchpad_every={config.train.pad_every} is more statements than a program of "
            f"length {longest} has, so no scratchpad would be trained"
        )
    if config.train.window:
        check_window(problem, longest, config.train.window, config.train.pad_every)
    if config.train.evaluate:
        cells_for(config, problem.vocabulary, Target.all_of(config), config.eval)
    check_size(config.model, len(problem.vocabulary))
    check_precision(sample_mixers(config.model).values(), config.model, config.eval)
    code_of_run(config)  # hashed as just imported, whatever is edited later
    check_folder(config)
    if config.train.init_from and not RunFolder(config.folder).is_trained:
        initial_model(config, config.seed)
    check_credentials(config.wandb)


def check_folder(config: RunConfig) -> None:
    folder = RunFolder(config.folder)
    folder.check_holds_only(config)
    if folder.config_file.exists():
        check_unchanged(folder)


def has_outdated_gates(folder: RunFolder) -> bool:
    """Whether a finished run took other matrices for its gates than its mixers now declare."""
    if not folder.is_trained or folder.has_declared_gates:
        return False
    record = folder.read()
    return declaring_matters(
        build_model(record.config.model, record.vocabulary), record.config.train
    )
