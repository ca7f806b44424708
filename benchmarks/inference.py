"""The gated delta rule, forward only, beside ONNX Runtime's `com.microsoft.LinearAttention`."""

from collections.abc import Callable

import onnxruntime
import torch
from onnx import TensorProto, helper
from recurrence import BATCH_BY_WIDTH, HEADS
from timing import median_seconds, option_parser, print_table, require_equal, start
from torch import Tensor

from statebench.models.delta_rule import gated_delta_rule
from statebench.models.delta_rule.reference import l2_normalize

INPUTS = ("query", "key", "value", "past_state", "decay", "beta")
OUTPUTS = ("output", "present_state")


def onnx_rule(width: int, *inputs: Tensor) -> Callable[[], list[Tensor]]:
    heads = {"q_num_heads": HEADS, "kv_num_heads": HEADS}
    options = {"domain": "com.microsoft", "update_rule": "gated_delta", "scale": width**-0.5}
    node = helper.make_node("LinearAttention", INPUTS, OUTPUTS, **heads, **options)
    ends = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (INPUTS, OUTPUTS)
    )
    operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(
        helper.make_graph([node], "rule", *ends), opset_imports=operators, ir_version=10
    )
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    # Or its idle threads would hold the cores while ours run.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    feed = {name: x.numpy() for name, x in zip(INPUTS, inputs, strict=True)}
    return lambda: [torch.from_numpy(x) for x in session.run(OUTPUTS, feed)]


def measure(width: int, length: int, rounds: int) -> dict[str, object]:
    torch.manual_seed(0)
    q, k, v = torch.randn(3, 1, length, HEADS, width)
    q, k, state = l2_normalize(q), l2_normalize(k), torch.randn(1, HEADS, width, width)
    g, beta = -0.1 * torch.rand(1, length, HEADS), 2 * torch.rand(1, length, HEADS)

    def ours() -> list[Tensor]:
        output, final = gated_delta_rule(q, k, v, g, beta, None, state, output_final_state=True)
        assert final is not None
        return [output.flatten(2), final]

    peer = onnx_rule(width, q.flatten(2), k.flatten(2), v.flatten(2), state, g, beta)
    require_equal("our results and ONNX Runtime's", ours(), peer())
    # PyTorch's idle threads spin too, for some milliseconds.
    seconds = median_seconds({"ours": ours, "ONNX Runtime": peer}, rounds, pause=0.05)
    return {
        "head width": width,
        **{f"{name}, ms": f"{1e3 * each:.2f}" for name, each in seconds.items()},
        "speed-up": f"{seconds['ONNX Runtime'] / seconds['ours']:.2f}x",
    }


def main() -> None:
    options = option_parser(__doc__).parse_args()
    start(options.threads)
    length, rounds = (70, 1) if options.quick else (8192, 21)
    print(f"{length} tokens, {HEADS} heads, onnxruntime {onnxruntime.__version__}\n")
    print_table([measure(width, length, rounds) for width in BATCH_BY_WIDTH])


if __name__ == "__main__":
    main()
