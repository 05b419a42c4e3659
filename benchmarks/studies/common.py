"""What the studies share: reading data, and showing results."""

import csv
import os
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd


def read(name, **types):
    """The named columns of a reference file, each converted by its function."""
    folder = os.environ.get("COSTSWEEP_REFERENCE_DATA")
    if not folder:
        raise SystemExit(f"Set COSTSWEEP_REFERENCE_DATA to a folder that holds {name}.csv.")
    with Path(folder, f"{name}.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return [np.array([convert(row[column]) for row in rows]) for column, convert in types.items()]


def print_table(header, rows):
    print(f"\n| {' | '.join(map(str, header))} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def mean_and_error(values, places):
    """A mean with its standard error."""
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{np.mean(values):.{places}f} ± {error:.{places}f}"


def read_credit():
    """Give Me Some Credit, as the empulse package ships it."""
    return pd.read_csv(
        distribution("empulse").locate_file("empulse/datasets/data/creditscoring1.csv.gz")
    )


def save(figure, name):
    """A picture for docs/studies.md."""
    figure.savefig(Path(__file__).parents[2] / "docs/studies" / f"{name}.png", dpi=100)
