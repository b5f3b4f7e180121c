"""The functions that kernels approximate are right to a few units in the last place."""

import torch

from programs import WEFT, call

SOURCE = """
dim seq
entry f(x: [seq]) -> (exps: [seq], erfs: [seq]) { return exp(x), erf(x) }
"""


def test_exp_and_erf(tmp_path):
    (tmp_path / "functions.weft").write_text(SOURCE)
    x = torch.cat([torch.linspace(-5, 5, 4001), torch.linspace(-80, 80, 4001)])
    x = torch.cat([x, torch.logspace(-30, 0, 301), torch.tensor([0, -1e3, -1e10, -1e30])])
    command = [WEFT, "run", tmp_path / "functions.weft", "--"]
    (found,) = call(command, [{"x": x.tolist()}], "f")
    for name, expected in {"exps": x.double().exp(), "erfs": x.double().erf()}.items():
        torch.testing.assert_close(found[name], expected, rtol=6e-7, atol=0)
    assert found["exps"][x == 0].eq(1).all()
    # GELU multiplies what is left of 1 + erf by its argument.
    assert found["erfs"][x.abs() > 4].abs().eq(1).all()
