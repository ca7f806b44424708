"""Whether a model's recurrent state has room for a task's registers."""

from statebench.models.backbone import Backbone
from statebench.models.delta_mixer import DeltaMixer
from statebench.models.dplr_mixer import DplrMixer
from statebench.tasks import Problem


def narrow_key_warnings(model: Backbone, problem: Problem) -> list[str]:
    """A delta rule keeps registers apart only under orthogonal keys, one dimension for each.

    Heads can share them out, unless values move between them: a copy stays inside its head.
    """
    shares_out = not problem.mixes_registers
    warnings = {}
    for kind, mixer in zip(model.config.layout, model.mixers, strict=True):
        if not isinstance(mixer, DeltaMixer | DplrMixer):
            continue
        if mixer.key_width * (mixer.heads if shares_out else 1) >= problem.registers:
            return []  # one layer with room is enough
        warnings[kind] = (
            f"keys of {mixer.key_width} are too narrow for the {problem.registers} registers of "
            f"task={problem.task.name}, so the model is unlikely to learn {problem.level}. "
            f"Set model.mixers.{kind}.key_width to {problem.registers} or more"
        )
    return list(warnings.values())
