"""Point the store of a moved or copied project folder at the `mlruns` that came with it."""

import argparse
import os

from modeling.errors import UserError
from thenwhat.environment import NO_TELEMETRY, QUIET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    os.environ.update(NO_TELEMETRY | QUIET | os.environ)
    from pipelines.tracking.store import relocate_artifacts

    try:
        moves = relocate_artifacts()
    except UserError as error:
        parser.exit(2, f"thenwhat: error: {error}\n")
    print("\n".join(f"{old} -> {new}" for old, new in moves.items()) or "Nothing has moved.")


if __name__ == "__main__":
    main()
