import pytest

from experiments.benchmarks import fuzz

ONCE_BROKE = {"keys": [146, 165, 308], "presets": [300], "orientation": [63, 169, 290, 302, 396, 1591]}


@pytest.mark.parametrize("parser", fuzz.PARSERS)
def test_a_damaged_file_is_read_or_refused_and_lets_no_stranger_in(parser):
    assert list(fuzz.faults_of(parser, [*range(40), *ONCE_BROKE.get(parser, ())])) == []


def test_the_fuzzer_reports_a_raw_error(monkeypatch):
    monkeypatch.setattr(fuzz, "read_scores", lambda path: path.read_bytes()[10**6])
    assert "score_files 0: IndexError" in next(fuzz.faults_of("score_files", [0]))
