"""The command line of a validation study that has several parts."""

import argparse


def run(description, *parts):
    """Call the parts that were named, or all of them, with the number of simulated data sets."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("part", nargs="*", choices=named)
    parser.add_argument("--repeats", type=int, default=300)
    arguments = parser.parse_args()
    for name in arguments.part or named:
        named[name](arguments.repeats)
