"""`model.match_parameters`: the feed-forward width that gives a model a number of parameters."""

from dataclasses import replace

from statebench.config.limits import check_limits
from statebench.config.settings import RunConfig
from statebench.runtime.errors import UserError


def matched(config: RunConfig, parameters: int) -> RunConfig:
    """The run whose model comes nearest to `parameters`."""

    def sized(feed_forward: int) -> RunConfig:
        return replace(config, model=replace(config.model, feed_forward=feed_forward))

    least = parameter_count(sized(1))
    if parameters < least:
        raise UserError(
            f"model.match_parameters asks for {parameters:,} parameters, but {config.model.name} "
            f"has {least:,} with the narrowest feed-forward layer; lower its other sizes, "
            "or set model.match_parameters=null"
        )
    feed_forward = 1 + round((parameters - least) / (parameter_count(sized(2)) - least))
    check_limits({"model.feed_forward": feed_forward})
    return sized(feed_forward)


def parameter_count(config: RunConfig) -> int:
    # Imported late: no other setting needs torch.
    from statebench.models.backbone import count_parameters

    try:
        return count_parameters(config.model, len(config.problem().vocabulary))
    except (ValueError, RuntimeError) as error:
        raise UserError(
            f"model.match_parameters: cannot count those of {config.model.name}: {error}"
        ) from None
