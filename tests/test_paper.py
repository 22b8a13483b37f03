"""Short forms of the experiments in examples/paper.py."""

import pytest

import steadyrank
from examples import paper


@pytest.fixture(scope="module")
def study():
    with pytest.MonkeyPatch.context() as patch, steadyrank.open(":memory:") as project:
        patch.setenv("STEADYRANK_THREADS", "1")
        yield project


@pytest.mark.slow
def test_the_synthetic_data_give_the_published_distances_and_bends(study):
    table = paper.synthetic_stability(study, runs=30)
    assert table["canberra"].tolist() == pytest.approx([22, 18], abs=2)
    assert table["random"].tolist() == pytest.approx([38, 38], abs=0.1)
    for informative, bend in zip((10, 30), table.itertuples(), strict=True):
        assert informative / 2 <= bend.flattest <= informative + 3
        assert informative <= bend.steadiest <= 2 * informative


def test_correlation_modules_take_out_the_swaps_among_informative_features(study):
    table = paper.correlation_modules(study, paper.synthetic_experiment(study, 30, runs=30), [10])
    plain, strict, loose = table["canberra_norm", 10]
    assert plain > strict > loose
    assert plain > 0.6
    assert loose < 0.05


@pytest.mark.slow
def test_on_the_golub_data_elimination_is_less_stable_at_a_like_error(study):
    table = paper.classifiers(study, runs=20, rankers=("svm-1rfe", "svm-erfe", "trsvm-1rfe"))
    assert table["error", 50].max() < 0.06
    once, eliminating, ramps = table["canberra_norm", 50]
    assert eliminating > max(once, ramps) + 0.1


def test_unstable_gene_lists_have_stable_enriched_lists(study):
    genes, sets = paper.enrichment(study, runs=10)[5]
    assert genes > 0.4
    assert sets < 0.15
