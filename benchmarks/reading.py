"""How fast answer sheets and study tables are read, and how time and memory grow with size.

Run ``python -m benchmarks.reading``. Each figure is CPU seconds in a fresh process, after imports.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

ITEMS = 104
MEASURE = """
import json, sys, time
import pandas as pd, pyarrow.parquet
from bayes_tvs.tables.answers import stream_answers
from bayes_tvs.tables.options import AnswerOptions
from bayes_tvs.tables.studies import read_studies
reader, path, key = sys.argv[1:]
start = time.process_time()
if reader == "answers":
    rows = sum(map(len, stream_answers(path, AnswerOptions(key=key or None))))
elif reader == "studies":
    rows = len(read_studies(path))
else:
    rows = len(pd.read_parquet(path) if path.endswith("parquet") else pd.read_csv(path))
seconds = time.process_time() - start
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps({"rows": rows, "cpu_seconds": seconds, "peak_mb": peak // 1024}))
"""


def measure(reader, path, key=""):
    done = subprocess.run([sys.executable, "-c", MEASURE, reader, path, key], capture_output=True, check=True)
    return json.loads(done.stdout)


def write_answers(path, rows, rng, *, letters):
    names = [f"q{i + 1}" for i in range(ITEMS)]
    if letters:
        options = pa.array(["A", "B", "C", "D", None])
        columns = [options.take(np.minimum(rng.integers(0, 101, rows, np.int8) // 25, 4)) for _ in names]
    else:
        columns = [pa.array(rng.integers(0, 2, rows, np.int8)) for _ in names]
    table = pa.table([pa.array(np.arange(rows)).cast(pa.string()), *columns], names=["id", *names])
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path)
    else:
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="examinees in the larger files")
    most = parser.parse_args().rows
    rng, found = np.random.default_rng(1), []
    with tempfile.TemporaryDirectory() as folder:
        key = Path(folder, "key.txt")
        key.write_text("ABCD" * (ITEMS // 4))
        for name in ("scored.csv", "letters.csv", "scored.parquet"):
            path, letters = Path(folder, name), name.startswith("letters")
            for rows in (most // 10, most):
                write_answers(path, rows, rng, letters=letters)
                ours = measure("answers", path, key if letters else "")
                peer = measure("pandas", path)["cpu_seconds"] if rows < most else np.nan
                found.append({"file": name, **ours, "pandas_seconds": peer})
        for rows in (500, 5_000):
            path = Path(folder, "studies.csv")
            pd.DataFrame(rng.integers(1, 900, (rows, 4)), columns=["tp", "fn", "fp", "tn"]).to_csv(path)
            found.append({"file": path.name, **measure("studies", path)})
    table = pd.DataFrame(found)
    print(table.assign(us_a_row=1e6 * table["cpu_seconds"] / table["rows"]).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
