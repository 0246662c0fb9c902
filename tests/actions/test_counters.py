"""counter.value, on a German server."""

import pytest

from tests.actions.served import serve

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with serve("windows", tmp_path_factory.mktemp("site"), culture="de-DE") as served:
        yield served


@pytest.mark.parametrize(
    ("path", "value"),
    [(r"\System\Processor Queue Length", 1), (r"processor(_total)\% processor time", 12.5)],
)
def test_a_count_and_a_share_of_time_are_read_by_their_english_names(node, path, value):
    sample = node.sample("counter.value", counter=path)
    assert sample.value == value, sample


@pytest.mark.parametrize(
    ("path", "said"),
    [
        (r"\Prozessor(_Total)\Prozessorzeit (%)", "Category does not exist"),
        (r"\Processor(_Total)\% Idle", "Counter '% Idle' does not exist"),
        (r"\Processor(a (b)\c)\% Processor Time", r"Instance 'a (b)\c' does not exist"),
        (r"\Processor\% Processor Time", "an instance name needs to be specified"),
        (r"\Processor(*)\% Processor Time", "several counters"),
        (r"\\EXCH01\System\Processor Queue Length", "with no computer"),
        ("Memory", "not the path of a counter"),
    ],
)
def test_what_is_missing_is_unknown_and_never_zero(node, path, said):
    sample = node.sample("counter.value", counter=path)
    assert sample.value is None
    assert said in sample.detail
