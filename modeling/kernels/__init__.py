"""Arithmetic that is tuned for CPUs. Each function also works on a GPU, by torch's own kernels.

The rest of the package imports only these names.
"""

from modeling.kernels.cross_entropy import chunked_cross_entropy, chunked_log_probs
from modeling.kernels.gru import run_gru
from modeling.kernels.int8_linear import QUANTIZATION_ID, quantize_linear_layers
from modeling.kernels.int8_matmul import has_int8_kernels
from modeling.kernels.int8_softmax import topk_log_probs_int8
from modeling.kernels.linear import recurrent_linear
from modeling.kernels.lstm import LstmState, run_lstm
from modeling.kernels.onednn import limit_kernel_caches, onednn_matmul
from modeling.kernels.softmax import log_softmax, masked_topk, merge_topk, topk_log_probs
from modeling.kernels.threads import map_batches

__all__ = [
    "QUANTIZATION_ID",
    "LstmState",
    "chunked_cross_entropy",
    "chunked_log_probs",
    "has_int8_kernels",
    "limit_kernel_caches",
    "log_softmax",
    "map_batches",
    "masked_topk",
    "merge_topk",
    "onednn_matmul",
    "quantize_linear_layers",
    "recurrent_linear",
    "run_gru",
    "run_lstm",
    "topk_log_probs",
    "topk_log_probs_int8",
]
