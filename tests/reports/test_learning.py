from statebench.commands.cli import main
from statebench.reports.figures.learning import History, draw_learning
from statebench.reports.figures.page import Style
from tests.helpers import tiny_config
from tests.reports.helpers import refusal


def test_a_plateaus_end_stays_sharp():
    stages, losses = [0, 0, 1, 1, 2, 2, 2], [2, 2, 2, 2, 1, 1, 1]
    metrics = [
        {"step": i, "tokens": 10 * i, "loss": loss, "accuracy": 0.5, "stage": stage}
        for i, (stage, loss) in enumerate(zip(stages, losses, strict=True), start=1)
    ]
    loss, _, stage = draw_learning(
        [History(tiny_config([]), metrics)], "tokens", 3, False, Style()
    ).axes
    assert loss.lines[1].get_xydata().tolist() == [[10 * i + 10, y] for i, y in enumerate(losses)]
    assert list(stage.lines[0].get_ydata()) == [0, 0, 1, 1, 2, 2, 2]


def test_curves_of_a_run(trained, capsys):
    assert main(["curves", f"run={trained}", "x=seconds", f"out={trained}/c.svg"]) == 0
    assert all(word in (trained / "c.svg").read_text() for word in ("seconds", "gdn_neg", "stage"))
    (trained / "metrics.jsonl").unlink()
    assert "has logged no step" in refusal(capsys, "curves", f"run={trained}")
