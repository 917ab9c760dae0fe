"""sentence-transformers on ONNX Runtime and OpenVINO, which need an older transformers."""

import json
import tempfile
from pathlib import Path

import torch

from benchmarks.machine import precisions
from benchmarks.peers.environments import Environment
from benchmarks.turns import CPU

REQUIREMENTS = (
    "sentence-transformers[onnx,openvino]==5.1.2",
    *("onnxruntime==1.32.0", "openvino==2026.4.1", "torch==2.8.0"),
)
BACKENDS = ["ONNX float32", "ONNX int8", *(f"OpenVINO {own}" for own in precisions(CPU))]

# Both runtimes report their use to their makers unless they are told not to. OpenVINO heeds CI.
START = """
import json, os, sys, time
os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "CI": "true", "HF_HUB_OFFLINE": "1"}
import onnxruntime, sentence_transformers as library
job = json.load(open(sys.argv[1]))
load = getattr(library, job["kind"])
"""
EXPORT = """
for backend in ("openvino", "onnx"):
    model = load(job["source"], backend=backend, device="cpu")
    model.save_pretrained(job["folder"])
library.export_dynamic_quantized_onnx_model(model, job["cpu"], job["folder"], file_suffix="int8")
"""
RUN = """
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = job["threads"]
onnx = {"session_options": options, "provider": "CPUExecutionProvider"}
threads = {"INFERENCE_NUM_THREADS": job["threads"]}
backend, settings = {
    "ONNX float32": ("onnx", onnx | {"file_name": "onnx/model.onnx"}),
    "ONNX int8": ("onnx", onnx | {"file_name": "onnx/model_int8.onnx"}),
    "OpenVINO float32": ("openvino", {"ov_config": threads | {"INFERENCE_PRECISION_HINT": "f32"}}),
    "OpenVINO bfloat16": ("openvino", {"ov_config": threads}),
}[job["backend"]]
model = load(job["folder"], backend=backend, device="cpu", model_kwargs=settings)
run = getattr(model, "encode", None) or model.predict
run(job["inputs"][:8], batch_size=job["batch_size"])
started = time.perf_counter()
outputs = run(job["inputs"], batch_size=job["batch_size"])
seconds = time.perf_counter() - started
json.dump([outputs.tolist(), seconds], open("result.json", "w"))
"""


class ExportedModel:
    def __init__(self, environments: Path, kind: str, source: Path) -> None:
        """`kind` is the peer's class. The exports of `source`, a hub snapshot, are kept."""
        self.environment = Environment(environments / "sentence-transformers")
        self.environment.install(REQUIREMENTS)
        folder = self.environment.folder / "exports" / source.name
        self.job = {"kind": kind, "folder": str(folder), "threads": torch.get_num_threads()}
        if not (folder / "onnx/model_int8.onnx").exists():
            self._python(EXPORT, source=str(source), cpu=_instructions())

    def run(self, backend: str, inputs: list, batch_size: int) -> tuple[torch.Tensor, float]:
        """Return the outputs, and the seconds that they took after loading and warming up."""
        outputs, seconds = self._python(RUN, backend=backend, inputs=inputs, batch_size=batch_size)
        return torch.tensor(outputs), seconds

    def _python(self, code: str, **job: object) -> list:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "job.json").write_text(json.dumps(self.job | job))
            self.environment.python("-c", START + code, "job.json", cwd=Path(scratch))
            result = Path(scratch, "result.json")
            return json.loads(result.read_text()) if result.exists() else []


def _instructions() -> str:
    """Return the peer's name for the int8 instruction set of this CPU."""
    cpu = torch.cpu.get_capabilities()
    known = {"avx512_vnni": "avx512_vnni", "avx512_f": "avx512", "avx2": "avx2"}
    return next((name for flag, name in known.items() if cpu.get(flag)), "arm64")
