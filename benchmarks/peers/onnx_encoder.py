"""sentence-transformers on its ONNX backend, which needs an older transformers than ours."""

from pathlib import Path

import numpy as np
import torch

from benchmarks.peers.environments import Environment

REQUIREMENTS = ("sentence-transformers[onnx]==5.1.2", "onnxruntime==1.32.0", "torch==2.8.0")

# ONNX Runtime reports its use to its makers unless it is told not to.
START = """
import os, sys, time
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1"}
import numpy, onnxruntime
from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model
"""
EXPORT = """
model = SentenceTransformer(sys.argv[1], backend="onnx", device="cpu")
model.save("model")
export_dynamic_quantized_onnx_model(model, sys.argv[2], "model", file_suffix="int8")
"""
ENCODE = """
file, (size, warm_up, threads) = sys.argv[1], map(int, sys.argv[2:])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
settings = {"file_name": file, "session_options": options, "provider": "CPUExecutionProvider"}
model = SentenceTransformer("model", backend="onnx", device="cpu", model_kwargs=settings)
sentences = numpy.load("sentences.npy").tolist()
model.encode(sentences[:warm_up], batch_size=size)
started = time.perf_counter()
vectors = model.encode(sentences, batch_size=size)
numpy.savez("result.npz", seconds=time.perf_counter() - started, vectors=vectors)
"""
FILES = {"float32": "onnx/model.onnx", "int8": "onnx/model_int8.onnx"}


class OnnxEncoder:
    def __init__(self, environments: Path, folder: Path, encoder: Path) -> None:
        self.environment, self.folder = Environment(environments / "onnx"), folder
        self.environment.install(REQUIREMENTS)
        self.environment.python("-c", START + EXPORT, encoder, _instructions(), cwd=folder)

    def encode(
        self, sentences: list[str], precision: str, batch_size: int, warm_up: int
    ) -> tuple[torch.Tensor, float]:
        """Return the vectors, and the seconds that they took after loading and warming up."""
        np.save(self.folder / "sentences.npy", sentences)
        numbers = map(str, (batch_size, warm_up, torch.get_num_threads()))
        self.environment.python("-c", START + ENCODE, FILES[precision], *numbers, cwd=self.folder)
        with np.load(self.folder / "result.npz") as result:
            return torch.from_numpy(result["vectors"]), float(result["seconds"])


def _instructions() -> str:
    """Return the peer's name for the int8 instruction set of this CPU."""
    cpu = torch.cpu.get_capabilities()
    known = {"avx512_vnni": "avx512_vnni", "avx512_f": "avx512", "avx2": "avx2"}
    return next((name for flag, name in known.items() if cpu.get(flag)), "arm64")
