from collections import Counter
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from steadyrank.analysis.checking import check_splittable
from steadyrank.analysis.permutations import shuffles_of
from steadyrank.analysis.splits import splits_of
from steadyrank.errors import InputError, UsageError
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes
from steadyrank.model.recipe import Splitting
from steadyrank.model.sheet import Sheet
from tests.support import data

SAMPLES = [f"S{number:02d}" for number in range(38)]
CLASSES = ["ALL"] * 27 + ["AML"] * 11
SCHEMES = ["subsample", "bootstrap", "cv", "pairs"]


def of(splitting, samples, classes, sheet, among=None):
    """A study with no values to speak of. A sheet's one column is the group."""
    matrix = LabelledMatrix(
        ["g"], samples, np.zeros((1, len(samples))), Classes("class", classes), Sheet.of(sheet)
    )
    drawn = data.cohort(matrix, among, group=next(iter(sheet), None))
    check_splittable(drawn, splitting)
    return SimpleNamespace(
        **vars(drawn),
        groups=drawn.groups,
        splits=partial(splits_of, drawn, splitting),
        shuffles=partial(shuffles_of, drawn, splitting.seed),
    )


def cohort(among=None, **design):
    return of(Splitting(**design), SAMPLES, CLASSES, {}, among)


def trained(cohort, runs):
    return [[cohort.samples[each] for each in split.train] for split in cohort.splits(runs)]


def patients(paired, **design):
    """Twelve patients with three samples each: of one class, or of both."""
    groups = [f"P{number // 3}" for number in range(36)]
    classes = ["ab"[(number % 3 if paired else number // 3) % 2] for number in range(36)]
    return of(Splitting(**design), SAMPLES[:36], classes, {"patient": groups})


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_split_depends_on_the_seed_and_its_number_alone(scheme):
    order = np.random.default_rng(0).permutation(38)
    reordered = of(Splitting(scheme), [SAMPLES[i] for i in order], [CLASSES[i] for i in order], {})
    first = trained(cohort(scheme=scheme), 7)
    assert trained(reordered, 20)[:7] == first
    assert len({tuple(each) for each in first}) == 7
    assert trained(cohort(scheme=scheme, seed=1), 7) != first


def test_splits_never_change_between_releases():
    held_out = [cohort(scheme=scheme).splits(1)[0].test.tolist() for scheme in SCHEMES[:3]]
    assert held_out == [
        [0, 15, 18, 22, 23, 30, 34],
        [0, 1, 5, 9, 10, 16, 17, 18, 19, 21, 22, 23, 26, 28, 32, 33],
        [3, 5, 6, 11, 15, 19, 33, 34],
    ]


@pytest.mark.parametrize(("scheme", "sizes"), [("subsample", [22, 9]), ("bootstrap", [27, 11])])
def test_each_class_keeps_its_share(scheme, sizes):
    drawn = cohort(scheme=scheme)
    for split in drawn.splits(20):
        assert np.bincount(drawn.outcome.codes[split.train]).tolist() == sizes
        assert sorted([*set(split.train), *split.test]) == list(range(38))


@pytest.mark.parametrize(("scheme", "share"), [("subsample", 0.184), ("bootstrap", 0.358), ("cv", 0.2)])
def test_every_sample_is_held_out_equally_often(scheme, share):
    tests = np.concatenate([split.test for split in cohort(scheme=scheme).splits(1000)])
    assert np.bincount(tests) / 1000 == pytest.approx(share, abs=0.06)


def test_each_round_of_cross_validation_tests_each_sample_once():
    drawn = cohort(scheme="cv")
    splits = drawn.splits(10)
    for folds in (splits[:5], splits[5:]):
        assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(38))
        assert {tuple(np.bincount(drawn.outcome.codes[fold.test])) for fold in folds} == {
            (6, 2),
            (5, 3),
            (5, 2),
        }


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_patient_stays_on_one_side(scheme, paired):
    drawn = patients(paired, scheme=scheme)
    groups = np.array(drawn.groups)
    for split in drawn.splits(30):
        assert len(split.test) > 0
        assert not set(groups[split.train]) & set(groups[split.test])


def test_dropping_a_sample_moves_at_most_one_other():
    for before, after in zip(trained(cohort(), 20), trained(cohort(among=SAMPLES[1:]), 20), strict=True):
        assert len(set(before) ^ set(after) - {"S00"}) <= 2
        assert "S00" not in after


def test_a_bootstrap_of_a_tiny_class_still_trains_on_two_of_it():
    drawn = cohort(among=SAMPLES[24:30], scheme="bootstrap")
    assert len(drawn.splits(100)) == 7 * 7 - 1
    for split in drawn.splits(100):
        assert np.bincount(drawn.outcome.codes[np.unique(split.train)]).min() >= 2
        assert len(split.test) > 0


def test_shuffling_keeps_the_class_sizes_and_favours_no_sample():
    shuffles = cohort().shuffles(300)
    assert all(Counter(each.outcome.values) == Counter(CLASSES) for each in shuffles)
    assert np.mean([each.outcome.codes for each in shuffles], axis=0) == pytest.approx(11 / 38, abs=0.1)


def test_shuffling_respects_patients():
    whole, within = patients(paired=False), patients(paired=True)
    for drawn in (whole, within):
        assert drawn.shuffles(1)[0].outcome != drawn.outcome
    assert set(whole.shuffles(1)[0].outcome.codes.reshape(12, 3).sum(axis=1)) == {0, 3}
    assert set(within.shuffles(1)[0].outcome.codes.reshape(12, 3).sum(axis=1)) == {1}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"fraction": 80}, UsageError, "between 0 and 1"),
        ({"fraction": float("nan")}, UsageError, "between 0 and 1"),
        ({"folds": 10}, UsageError, '`folds` goes with scheme="cv"'),
        ({"scheme": "cv", "folds": 1}, UsageError, "at least 2"),
        ({"scheme": "cv", "folds": 39}, InputError, "38 samples cannot fill 39 folds"),
        ({"scheme": "jackknife"}, UsageError, "subsample"),
        ({"fraction": 0.1}, InputError, 'class "AML" with fewer than two'),
        ({"among": SAMPLES[:29]}, InputError, 'Class "AML" has 2 samples'),
        ({"among": SAMPLES[:27]}, InputError, "two classes"),
    ],
)
def test_an_impossible_design_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        trained(cohort(**options), 1)


def test_a_sample_without_a_group_is_named():
    with pytest.raises(InputError, match='empty for "S00"'):
        of(Splitting(), SAMPLES, CLASSES, {"patient": ["", *SAMPLES[1:]]})


def four_pairs(**design):
    sheet = {"patient": [number // 2 for number in range(8)]}
    return of(Splitting(**design), SAMPLES[:8], list("ab") * 4, sheet)


@pytest.mark.parametrize(
    ("design", "distinct"),
    [({}, 4), ({"scheme": "pairs"}, 6), ({"scheme": "cv", "folds": 4}, 4), ({"scheme": "bootstrap"}, 30)],
)
def test_a_small_study_gets_each_training_set_once(design, distinct):
    sets = trained(four_pairs(**design), 50)
    assert len(sets) == len(set(map(tuple, sets))) == distinct


def test_a_small_study_gets_each_shuffle_once_and_never_the_real_labels_under_other_names():
    drawn = four_pairs()
    labellings = [tuple(each.outcome.codes) for each in (drawn, *drawn.shuffles(19))]
    mirrored = [tuple(1 - np.array(each)) for each in labellings]
    assert (len(labellings), len({*labellings, *mirrored})) == (8, 16)


def test_pairs_are_disjoint_stratified_halves():
    drawn = cohort(scheme="pairs")
    splits = drawn.splits(200)
    for one, other in zip(splits[::2], splits[1::2], strict=True):
        assert not set(one.train) & set(other.train)
        assert {tuple(np.bincount(drawn.outcome.codes[half.train])) for half in (one, other)} == {
            (14, 5),
            (13, 6),
        }
    assert {len(split.train) for split in cohort(among=SAMPLES[1:], scheme="pairs").splits(20)} == {18}
