import pytest

from respectra.evaluation.benchmark import Benchmark


@pytest.fixture(scope="package")
def benchmark_sets(data):
    return Benchmark(data)
