"""The weights that a run begins with: random ones, or those of `train.init_from`."""

from statebench.config.settings import RunConfig
from statebench.models.backbone import Backbone
from statebench.runs.weights import build_model, checksum, load_run
from statebench.runtime.errors import UserError
from statebench.runtime.schema import differences, to_data

#: These have a row for each token.
BY_TOKEN = ("embedding.weight", "head.weight")


def initial_model(config: RunConfig, seed: int) -> Backbone:
    """A token that the parent lacks keeps the random rows that `seed` gives it."""
    vocabulary, source = config.problem().vocabulary, config.train.init_from
    model = build_model(config.model, vocabulary, seed)
    if source is None:
        return model
    parent = load_run(source)
    ours, theirs = model.state_dict(), parent.model.state_dict()
    if config.parent is None or checksum(theirs) != config.parent.checksum:
        raise UserError(f"train.init_from: {source} does not hold the weights that this run names")

    shared = [token for token in vocabulary.tokens if token in parent.vocabulary]
    to, origin = vocabulary.ids(shared).tolist(), parent.vocabulary.ids(shared).tolist()
    for name in sorted(ours.keys() | theirs.keys()):
        here, there = (
            tuple(each[name].shape[name in BY_TOKEN :]) if name in each else "absent"
            for each in (ours, theirs)
        )
        if here != there:
            changed = differences(to_data(config.model), to_data(parent.config.model))
            raise UserError(
                f"train.init_from: the weights of {source} do not fit this model, in which {name} "
                f"is {here} and not {there}. It differs by {', '.join(changed[:6])}"
            )
    for name in BY_TOKEN:
        ours[name][to] = theirs.pop(name)[origin]
    model.load_state_dict(ours | theirs)
    return model
