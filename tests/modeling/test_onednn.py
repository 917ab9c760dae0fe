import pytest
import torch

from modeling.kernels import onednn_matmul
from modeling.kernels.onednn import ONEDNN


@pytest.mark.parametrize("rows", [1, 64, 700])
def test_quick_products_keep_all_of_float32(rows):
    left, right = torch.randn(rows, 500), torch.randn(500, 300)
    with onednn_matmul():
        product = left @ right
    # Rounded to bfloat16, they would be out by about 0.1.
    torch.testing.assert_close(product.double(), left.double() @ right.double(), atol=1e-3, rtol=0)


def test_the_callers_setting_is_put_back_even_after_an_error():
    before = ONEDNN.fp32_precision, torch.get_float32_matmul_precision()
    with pytest.raises(KeyError), onednn_matmul(), onednn_matmul():
        raise KeyError
    assert (ONEDNN.fp32_precision, torch.get_float32_matmul_precision()) == before
