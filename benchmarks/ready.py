"""The speed of each ready preset, or of any other model, beside that of the first.

python -m benchmarks.ready [--data FILE] [--seconds 10] [PRESET ...]
"""

import argparse
import time
from collections.abc import Sequence
from itertools import cycle, islice

import thenwhat
from benchmarks.machine import describe
from benchmarks.tables import heading, row
from modeling.devices import choose_device
from pipelines.data.readers import read_records
from pipelines.data.records import ClozeItem
from pipelines.data.sources import locate
from pipelines.presets import DEFAULT_PRESET, bundled_presets

WARM_UP_ITEMS = 4


def items_a_second(model: thenwhat.Model, items: Sequence[ClozeItem], seconds: float) -> float:
    """Time one call, with as many items as a first, short call suggests will fill `seconds`."""
    fields = ("context", "endings") if model.task == "cloze" else ("context",)
    rows = cycle({field: list(getattr(item, field)) for field in fields} for item in items)

    def rate(count: int) -> float:
        started = time.perf_counter()
        list(model.predict(islice(rows, count)))
        return count / (time.perf_counter() - started)

    return rate(max(1, round(seconds * rate(WARM_UP_ITEMS))))


def main(argv: list[str] | None = None) -> None:
    ready = [preset.name for preset in bundled_presets() if preset.listing["purpose"] == "ready"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("presets", nargs="*", default=sorted(ready, key=DEFAULT_PRESET.__ne__))
    parser.add_argument("--data", default="sample")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args(argv)
    items = list(read_records(locate(arguments.data, "valid")))
    print(describe(choose_device(arguments.device)))
    heading("Preset", "Items a second", "Ratio")
    rates = []
    for preset in arguments.presets:
        model = thenwhat.load(preset, device=arguments.device)
        rates.append(items_a_second(model, items, arguments.seconds))
        row(preset, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.2f}")


if __name__ == "__main__":
    main()
