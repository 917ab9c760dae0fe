import pytest
import torch

from modeling.kernels import onednn, onednn_matmul
from modeling.kernels.onednn import ONEDNN


@pytest.mark.parametrize("rows", [1, 64, 700])
def test_products_keep_all_of_float32(rows):
    left, right = torch.randn(rows, 500), torch.randn(500, 300)
    with onednn_matmul():
        product = left @ right
    # Rounded to bfloat16, they would be out by about 0.1.
    torch.testing.assert_close(product.double(), left.double() @ right.double(), atol=1e-3, rtol=0)


def test_the_callers_setting_is_put_back_even_after_an_error(monkeypatch):
    monkeypatch.setattr(onednn, "_onednn_is_fast_and_exact", lambda: True)  # As on AMD's CPUs.
    before = ONEDNN.fp32_precision, torch.get_float32_matmul_precision()
    with pytest.raises(KeyError), onednn_matmul(), onednn_matmul():
        assert ONEDNN.fp32_precision == "bf16" != before[0]
        raise KeyError
    assert (ONEDNN.fp32_precision, torch.get_float32_matmul_precision()) == before
