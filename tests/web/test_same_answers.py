"""Through the service, the client gives what the store itself gives."""

import numpy as np
import pandas as pd
import pytest

import steadyrank
from steadyrank import example, notes


def test_the_example_loads_with_the_same_notes_and_results(served, memory):
    outcomes = []
    for project in (memory, served.open()):
        with notes.collected() as said:
            golub = example.load(project)
            outcomes.append((golub.stability(), golub.ranks(), golub.consensus(), said))
    for here, there in zip(outcomes[0][:-1], outcomes[1][:-1], strict=True):
        pd.testing.assert_frame_equal(here, there, check_exact=True)
    assert outcomes[0][-1] == outcomes[1][-1] != []
    here, there = (project.dataset("golub").matrix() for project in (memory, served.open()))
    np.testing.assert_array_equal(here.values, there.values)
    assert list(here.classes) == list(there.classes)


def test_an_empty_table_keeps_its_types(served):
    with steadyrank.open(served.target) as direct:
        pd.testing.assert_frame_equal(direct.experiments(), served.open().experiments())


def test_errors_keep_their_class_and_words(served, memory):
    raised = []
    for project in (memory, served.open()):
        trial = project.experiment("trial", create=True)
        trial.add_run("a", ["x", "y"])
        with pytest.raises(steadyrank.ConflictError) as conflict:
            trial.add_run("a", ["y", "x"])
        with pytest.raises(steadyrank.NotFoundError) as absent:
            project.experiment("trail")
        raised.append((str(conflict.value), str(absent.value)))
    assert raised[0] == raised[1]
