import pytest

from statebench.config.match_parameters import parameter_count
from statebench.runtime.errors import UserError
from tests.helpers import tiny_config

#: A unit of feed-forward width in two layers of width 64.
UNIT = 2 * 3 * 64


@pytest.mark.parametrize("wanted", ["90000", "9e4"])
def test_a_number_is_met_as_nearly_as_can_be(wanted):
    config = tiny_config(["model=gdn_pos", f"model.match_parameters={wanted}"])
    assert abs(parameter_count(config) - 90_000) <= UNIT / 2


def test_a_name_stands_for_that_model_on_the_same_task():
    matched = tiny_config(["model=gdn2", "task=paper", "model.match_parameters=gdn_neg"])
    wanted = parameter_count(tiny_config(["model=gdn_neg", "task=paper"]))
    assert abs(parameter_count(matched) - wanted) <= UNIT / 2
    typed = f"model.feed_forward={matched.model.feed_forward}"
    assert matched == tiny_config(["model=gdn2", "task=paper", typed])
    assert matched.variant == (typed,)


def test_the_named_model_keeps_its_own_sizes():
    deeper = tiny_config(["model.layers=3", "model.match_parameters=gdn_neg"])
    assert abs(parameter_count(deeper) - parameter_count(tiny_config([]))) <= UNIT


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("1000", "lower its other sizes"),
        ("1e12", "model.feed_forward must be at most"),
        ("-5", "a number or a model's name"),
        ("true", "a number or a model's name"),
        ("gdn", "unknown model 'gdn'"),
        ("gdn_neg model.feed_forward=3", "only one of them"),
    ],
)
def test_what_cannot_be_matched_is_refused(overrides, cause):
    with pytest.raises(UserError, match=cause):
        tiny_config(f"model.match_parameters={overrides}".split())
