"""How fast the scorers of words are on a large corpus, and `extract` on a long document.

python -m benchmarks.scorers --corpus paragraphs.txt.gz --document long.pdf
"""

import argparse
import gzip
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fairsearch.policies.reading.sentences import split_sentences
from fairsearch.policies.scorers import SCORERS
from fairsearch.policies.variants import build_scorer
from fairsearch.progress import silent


def score(name: str, sentences: list[str]) -> str:
    started = time.process_time()
    scorer = build_scorer({"scorer": name, **SCORERS[name].settings_class().resolved().model_dump()}, list, silent)
    if not hasattr(scorer, "tagger"):
        scorer.score(sentences)
        return f"{name}: {time.process_time() - started:.0f} s"
    tagging = time.process_time()
    tagged = list(scorer.split(sentences))
    tagging = time.process_time() - tagging
    scorer.score_words(tagged)
    return (
        f"{name}: {time.process_time() - started - tagging:.0f} s, and {tagging:.0f} s of tagging with "
        f"{scorer.settings.tagger}"
    )


def extract(document: Path) -> str:
    with tempfile.TemporaryDirectory() as cache:  # Empty, so that every sentence is encoded.
        command, started = [sys.executable, "-m", "fairsearch", "extract", str(document)], time.perf_counter()
        subprocess.run(command, env=os.environ | {"FAIRSEARCH_CACHE": cache}, check=True, stdout=subprocess.DEVNULL)
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    return f"extract: {time.perf_counter() - started:.0f} s and {memory / 1e9:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="gzipped, a paragraph a line; timed in CPU seconds")
    parser.add_argument("--document", type=Path)
    arguments = parser.parse_args()
    if arguments.document:
        print(extract(arguments.document), flush=True)
    if not arguments.corpus:
        return
    started = time.process_time()
    with gzip.open(arguments.corpus, "rt") as lines:
        sentences = [sentence for line in lines for sentence in split_sentences(line)]
    print(f"{len(sentences):,} sentences, split in {time.process_time() - started:.0f} s", flush=True)
    for name in ("keyword", "glove", "wordnet"):
        print(score(name, sentences), flush=True)


if __name__ == "__main__":
    main()
