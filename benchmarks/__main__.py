"""Every comparison of speed in one run: a cloze step, embedding, training and decoding.

    python -m benchmarks --corpus 'wiki/*.jsonl.gz' --stories stories.csv [--minutes 15]

It takes 40 minutes or more on two cores, and needs the machine to itself. Each part is also a
script, with more flags.
"""

import argparse

from benchmarks import cloze_step, embedding
from benchmarks.peers import comparison


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--stories", default="sample")
    parser.add_argument("--minutes", default="15", help="of the peer's training")
    parser.add_argument("--environments", default=".peers", help="where the peers are installed")
    arguments = parser.parse_args(argv)
    cloze_step.main(["--device", "cpu", "--widths", "768", "4800"])
    embedding.main(["--data", arguments.stories, "--sentences", "512"])
    peers = ["--minutes", arguments.minutes, "--environments", arguments.environments]
    comparison.main(["--data", arguments.corpus, *peers])


if __name__ == "__main__":
    main()
