"""What a model costs to serve as ONNX, in an environment that has only `onnxruntime` and `tokenizers`.

    python -m venv bare && bare/bin/pip install onnxruntime tokenizers
    python -m benchmarks.shipping runs/bios bios.csv --python bare/bin/python

The bare encoder is the same export without tuned layers, further heads or shifts. Times are CPU time on one thread.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import fairsearch
from fairsearch.predictors import Network
from fairsearch.tables.rows import TableRows

_SERVE = """
import json, sys, time
import onnxruntime, tokenizers

def load(folder):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(f"{folder}/model.onnx", options)
    tokenizer = tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json")
    if hasattr(tokenizer, "compile"):
        tokenizer = tokenizer.compile()
    def predict(text):
        found = tokenizer.encode(text)
        return session.run(None, {"input_ids": [found.ids], "attention_mask": [found.attention_mask]})[0][0]
    return predict

models = [load(sys.argv[1])]
models[0]("A first text.")
start = time.process_time()
models.append(load(sys.argv[2]))
seconds, outputs = [0, 0], []
for text in json.load(sys.stdin):  # In turns, so that a busy machine slows both alike.
    for index, predict in enumerate(models):
        before = time.process_time()
        outputs.append(predict(text).tolist())
        seconds[index] += time.process_time() - before
print(json.dumps({"start": start, "seconds": seconds, "probabilities": outputs[::2]}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("search", help="the folder of a search for classes of texts")
    parser.add_argument("table", help="its last rows are predicted")
    parser.add_argument("--python", required=True, help="of the bare environment")
    parser.add_argument("--id", help="this configuration instead of the best")
    parser.add_argument("--rows", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = fairsearch.export_model(arguments.search, Path(scratch, "model"), id=arguments.id)
        model, bare = fairsearch.load_model(folder), fairsearch.load_model(folder)
        head = bare.classifier
        bare.predictor, bare.is_tuned = Network(type(head), head.shapes, head.weights[0].numpy()), False
        whole, alone = (fairsearch.export_onnx(each, Path(scratch, str(id(each)))) for each in (model, bare))
        texts = TableRows({"path": arguments.table}, [model.column]).texts(model.column)[-arguments.rows :]
        command = [arguments.python, "-I", "-c", _SERVE, whole, alone]
        served = json.loads(
            subprocess.run(command, input=json.dumps(texts).encode(), stdout=subprocess.PIPE, check=True).stdout
        )
        ours, theirs = model.predict(texts).probabilities, np.array(served["probabilities"])
        sizes = [sum(file.stat().st_size for file in each.iterdir()) / 1e6 for each in (whole, alone)]
    own, least = (1000 * seconds / len(texts) for seconds in served["seconds"])
    print("model:", ", ".join(type(part).__name__ for part in model.predictor.walk()))
    print(f"same label: {(ours.argmax(1) == theirs.argmax(1)).mean():.2%} of {len(texts):,} rows")
    print(f"largest difference in probability: {np.abs(ours - theirs).max():.1e}")
    print(f"size: {sizes[0]:.1f} MB; the bare encoder {sizes[1]:.1f} MB")
    print(f"start, to the first answer: {served['start']:.2f} s")
    print(f"a row: {own:.1f} ms; the bare encoder {least:.1f} ms; {own / least:.2f} times")


if __name__ == "__main__":
    main()
