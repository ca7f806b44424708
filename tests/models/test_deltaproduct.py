import torch
import torch.nn.functional as F

from statebench.models.deltaproduct import DeltaProduct

SIZES = {"heads": 2, "key_width": 4, "value_width": 3, "beta_max": 2.0, "decay_init": (0.1, 0.3)}


def test_a_token_decays_once_takes_each_step_and_then_reads():
    torch.manual_seed(0)
    layer = DeltaProduct(8, steps=3, **SIZES).double()
    x = torch.randn(1, 5, 8, dtype=torch.float64)
    qkv = layer.qkv(x)
    history = qkv.new_zeros(1, 3, qkv.shape[-1])
    q, k, v = (part[0] for part in layer.features(qkv, history))
    g, beta = (part[0] for part in layer.gates(x))
    read, memory = layer.recur(x, qkv, history, None)

    for head in range(2):
        state = torch.zeros(4, 3, dtype=torch.float64)
        for t in range(5):
            state = g[t, head].exp() * state
            for write in range(head, 6, 2):
                key = F.normalize(k[t, write], dim=0)
                state = state + beta[t, write] * torch.outer(key, v[t, write] - key @ state)
            expected = F.normalize(q[t, head], dim=0) @ state / 2
            torch.testing.assert_close(read[0, t, head], expected, atol=1e-3, rtol=0)
        torch.testing.assert_close(memory[0, head], state, atol=1e-3, rtol=0)
