from collections import Counter

from benchmarks.fuzz_reader import run_case, samples


def test_damaged_files_are_read_or_refused_with_our_own_error(tmp_path):
    corpus = samples(10)
    outcomes = Counter(run_case(seed, corpus, tmp_path) for seed in range(500))
    assert outcomes["read"] > 25
    assert outcomes["refused"] > 250
