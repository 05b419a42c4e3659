"""Collects each benchmark's ratio, and prints them as Markdown tables."""

import statistics
import time
from collections import defaultdict

import numpy as np
import pytest

TABLES = defaultdict(lambda: defaultdict(dict))


@pytest.fixture
def report():
    def add(table, row, column, value):
        TABLES[table][row][column] = value

    return add


@pytest.fixture
def ratio(benchmark):
    """Times a job over a baseline. They alternate, so that both feel the same noise."""

    def measure(job, baseline, rounds):
        baseline_times = []

        def time_baseline():
            start = time.perf_counter()
            baseline()
            baseline_times.append(time.perf_counter() - start)

        job()
        benchmark.pedantic(job, setup=time_baseline, rounds=rounds)
        pairs = zip(benchmark.stats.stats.data, baseline_times, strict=True)
        benchmark.extra_info["ratio"] = statistics.median(a / b for a, b in pairs)
        return benchmark.extra_info["ratio"]

    return measure


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    for title, rows in TABLES.items():
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        write(f"\n| {title} | {' | '.join(columns)} |\n|---{'|--:' * len(columns)}|")
        for name, row in rows.items():
            cells = (f"{row[column]:.2f}" if column in row else "" for column in columns)
            write(f"| {name} | {' | '.join(cells)} |")
    write(f"\nNumPy {np.__version__}")
