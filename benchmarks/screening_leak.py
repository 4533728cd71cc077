"""Learning a leaked key on simulated exams, with and without an honest group that was taught differently.

    python -m benchmarks.screening_leak [--exams 6]

Each exam has 1,000 noisy examinees and 80 items. Cheats follow 80% of a key to 40 items, of which 15% is wrong.
"""

import argparse

import numpy as np
import pandas as pd

from bayes_tvs.screening.options import ScreenOptions
from benchmarks.screening import screened, summary
from benchmarks.screening_exams import BATTERY, leaked_exam

N = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exams", type=int, default=6)
    exams = parser.parse_args().exams
    for cheaters, schooled in ((0, 0), (20, 0), (0, 200), (20, 200)):
        rows = []
        for repeat in range(exams):
            rng = np.random.default_rng([cheaters, schooled, repeat])
            answers, key, _ = leaked_exam(rng, N, cheaters, schooled=schooled / N, items=BATTERY.head(80))
            rows.append(screened(answers, cheaters, ScreenOptions(high="25-40", key=key, leak=True)))
        print(f"\n{cheaters} cheaters and {schooled} taught differently: {exams} exams")
        print(pd.DataFrame([summary(pd.DataFrame(rows))]).to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
