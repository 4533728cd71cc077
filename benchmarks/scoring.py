"""Speed of the scorers, beside the NumPy baseline and the PyPI package mirt.

python -m benchmarks.scoring [--examinees 2500000]
"""

import os

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[_variable] = "1"

import argparse  # noqa: E402
import importlib.util  # noqa: E402
import runpy  # noqa: E402
import subprocess  # noqa: E402
import sys  # noqa: E402
import tempfile  # noqa: E402
import time  # noqa: E402
from pathlib import Path  # noqa: E402

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import pyarrow as pa  # noqa: E402
import pyarrow.parquet as pq  # noqa: E402

import bayes_tvs as tvs  # noqa: E402
from bayes_tvs.scoring.likelihood import Likelihoods  # noqa: E402
from bayes_tvs.scoring.person_fit import PersonFit  # noqa: E402
from bayes_tvs.scoring.population import Population  # noqa: E402
from bayes_tvs.scoring.scorer import Scorer  # noqa: E402
from bayes_tvs.scoring.sheets import Simulator  # noqa: E402

ROOT = Path(__file__).resolve().parent.parent
BATTERY = ROOT / "models" / "data" / "battery.csv"
BASELINE = ROOT.parent / "shared" / "baselines" / "numpy_lr.py"
BANK = tvs.read_bank(BATTERY)
POPULATION = Population.of(BANK, 0.7)
HIGH = tvs.SpuriouslyHigh(10).hypothesis(BANK)
# A child inherits its parent's peak memory, so a small process starts the command and measures it.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


def per_second(work, answers, clock=time.process_time):
    """Examinees a second, in the best of three runs after a warm-up."""
    work(answers[:1000])
    times = []
    for _ in range(3):
        began = clock()
        work(answers)
        times.append(clock() - began)
    return len(answers) / min(times)


def likelihood_ratio(answers):
    baseline = runpy.run_path(str(BASELINE))["log_lr"] if BASELINE.exists() else None
    items = pd.read_csv(BATTERY)
    for aberrance, p_spurious in ((tvs.SpuriouslyHigh(10), 1.0), (tvs.SpuriouslyLow(10), 0.25)):
        ours = per_second(Likelihoods(BANK, aberrance.hypothesis(BANK), POPULATION).log_lr, answers)
        line = f"LR, {aberrance.option}: {ours:,.0f} examinees a CPU second"
        if baseline:
            theirs = per_second(lambda u, p=p_spurious: baseline(u, items, 10, p), answers[:20_000])
            line += f"; NumPy baseline {theirs:,.0f}; {ours / theirs:.1f} times"
        print(line)


def person_fit(answers):
    ours = per_second(PersonFit(BANK), answers)
    print(f"lz, lz*, F2 and ability: {ours:,.0f} examinees a CPU second")
    if importlib.util.find_spec("mirt") is None:
        return
    import mirt
    from mirt.models import ThreeParameterLogistic

    fits = []
    for items in BANK.test_items:
        model, curves = ThreeParameterLogistic(len(items)), BANK.curves.take([0], items)
        model.set_parameters(discrimination=curves.a[0], difficulty=curves.b[0], guessing=curves.c[0])
        model._is_fitted = True
        fits.append((mirt.FitResult(model, 0.0, 0, True, {}, 0.0, 0.0), items))
    theirs = per_second(
        lambda u: [mirt.personfit(fit, u[:, i], statistics=["lz"]) for fit, i in fits], answers[:50_000]
    )
    print(f"mirt {mirt.__version__}, lz with its default ability: {theirs:,.0f}; {ours / theirs:.1f} times")


def two_cores(answers):
    scorer = Scorer(BANK, HIGH, POPULATION)
    one, two = (per_second(lambda u, n=n: scorer.columns(u, n), answers, time.perf_counter) for n in (1, 2))
    print(f"Every column, by the clock: {one:,.0f} a second on one core, {two:,.0f} on two; {two / one:.2f} times")


def whole_command(n, simulator, rng):
    scorer, kernels = Scorer(BANK, HIGH, POPULATION), 0.0
    schema = pa.schema([("id", pa.int64()), *((item, pa.int8()) for item in BANK.items)])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "answers.parquet"
        with pq.ParquetWriter(file, schema) as writer:
            for start in range(0, n, 500_000):
                answers = simulator(min(500_000, n - start), rng).answers
                writer.write_table(pa.table([np.arange(len(answers)) + start, *answers.T.copy()], schema=schema))
                began = time.process_time()
                scorer.columns(answers, 1)
                kernels += time.process_time() - began
        command = [Path(sys.executable).with_name("bayes-tvs"), "score", file, "--items", BATTERY]
        command += ["--high", "10", "--rho", "0.7", "--out", Path(folder) / "out"]
        for cores, more in (("one core", ["--threads", "1"]), ("all cores", [])):
            began = time.perf_counter()
            cpu, peak = map(float, subprocess.check_output([sys.executable, "-c", MEASURE, *command, *more]).split())
            print(
                f"Whole command, {n:,} from Parquet, {cores}: {time.perf_counter() - began:.1f} s by the clock, "
                f"{cpu:.1f} CPU s, {cpu / kernels:.2f} times the kernels' {kernels:.1f} s; peak {peak / 1024:.0f} MB"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examinees", type=int, default=2_500_000, help="how many the whole command scores")
    examinees = parser.parse_args().examinees
    rng, simulator = np.random.default_rng(0), Simulator(BANK, POPULATION)
    sheets = simulator(300_000, rng).answers
    likelihood_ratio(sheets)
    person_fit(sheets)
    two_cores(sheets)
    whole_command(examinees, simulator, rng)
