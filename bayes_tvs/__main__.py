"""``python -m bayes_tvs`` is the same as ``bayes-tvs``."""

import sys

from bayes_tvs.cli.main import console

sys.exit(console())
