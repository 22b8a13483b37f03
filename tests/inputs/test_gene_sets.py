"""Gene sets in GSEA's formats, and modules' costs."""

import pytest

from steadyrank import notes
from steadyrank.errors import InputError
from steadyrank.inputs import Upload, read_modules
from steadyrank.model.labels import matched_sets

SETS = {"ONE": ("AB1", "AB2", "AB3"), "TWO": ("AB3", "AB4", "AB5")}


def read(name, text, **more):
    return read_modules(Upload(name, text.encode()), **more)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("sets.gmx", "ONE\tTWO\nna\tna\nAB1\tAB3\nAB2\tAB4\nAB3\tAB5\n"),
        ("sets.gmx", "ONE\tTWO\n\t\nAB1\tAB3\nAB2\tAB4\nAB3\tAB5\n"),
        ("sets.gmx", "ONE\tTWO\ncurated\tcurated\nAB1\tAB3\nAB2\tAB4\nAB3\tAB5\n"),
        ("sets.txt", "ONE\tTWO\nna\tna\nAB1\tAB3\nAB2\tAB4\nAB3\tAB5\n"),
        ("sets.csv", "ONE,TWO\nthe first,http://example.org/2\nAB1,AB3\nAB2,AB4\nAB3,AB5\n"),
        ("sets.csv", "ONE;;AB1;AB2;AB3\nTWO;;AB3;AB4;AB5\n"),
        ("sets.gmx", "ONE,TWO\n,\nAB1,AB3\nAB2,AB4\nAB3,AB5\n"),
        ("sets.gmt.txt", "ONE\t\tAB1\tAB2\tAB3\nTWO\t\tAB3\tAB4\tAB5\n"),
        ("sets.tsv", "ONE\tthe first\tAB1\tAB2\tAB3\nTWO\thttp://example.org\tAB3\tAB4\tAB5\n"),
        ("sets.gmt", "ONE\tna\tAB1,AB2,AB3\nTWO\tna\tAB3, AB4, AB5\n"),
        ("sets.txt", "ONE\t\tAB1,1.0\tAB2,0.5\tAB3,1.0\t\nTWO\t\tAB3,1.0\tAB4,1.0\tAB5,1.0\t\n"),
        ("sets.gmt", "ONE\tGO:1\tAB1\tAB2\tAB3\nTWO\tGO:2\tAB3\tAB4\tAB5\n"),
    ],
)
def test_every_form_gives_the_same_sets(name, text):
    with notes.collected() as said:
        assert read(name, text).sets == SETS
    assert not any(isinstance(each, notes.Caution) for each in said)


def test_a_gmt_without_descriptions_loses_no_gene_silently():
    with pytest.raises(InputError, match='line 2: "AB3" stands where the description belongs'):
        read("sets.gmt", "ONE\tAB1\tAB2\tAB3\nTWO\tAB3\tAB4\tAB5\n")
    with notes.collected() as said:
        read("sets.gmt", "ONE\tAB1\tAB2\nTWO\tAB3\tAB4\n")
    assert '"AB1" and "AB3" stand where descriptions belong' in said[0]


def test_a_comma_inside_a_name_stays():
    assert read("sets.gmt", "ONE\tna\t1,3-DAP\turea\n").sets == {"ONE": ("1,3-DAP", "urea")}


def test_symbols_that_only_label_probes_are_no_features():
    probes = '"","geneSymbol","moduleColor"\n"p1",NA,"blue"\n"p2","AB1","blue"\n"p3","AB1","red"\n'
    assert read("geneInfo.csv", probes).sets == {"blue": ("p1", "p2"), "red": ("p3",)}
    bound = '"","gene","module"\n"blue.1","AB1","blue"\n"blue.2","AB2","blue"\n'
    assert read("bound.csv", bound).sets == {"blue": ("AB1", "AB2")}
    assert read("m.csv", "gene,module\nNA,blue\nAB1,blue\nNA,red\n").sets == {"blue": ("AB1",)}


@pytest.mark.parametrize(
    "costs",
    [{"ONE": 0.25, "TWO": 0}, Upload("c.csv", b"cost;module\n0,25;ONE\n"), Upload("c", b"ONE\t0.25\n")],
)
def test_costs(costs):
    assert read_modules(SETS, costs=costs).costs == {"ONE": 0.25}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("ONE,2", 'line 2: a cost cannot be "2"'),
        ("one,1", 'no module "one"'),
        ("ONE,1\nONE,0", "lines 2 and 3"),
    ],
)
def test_bad_costs(text, says):
    with pytest.raises(InputError, match=says):
        read_modules(SETS, costs=Upload("costs.csv", f"module,cost\n{text}\n".encode()))


def test_a_set_in_symbols_matches_every_probe_of_its_genes():
    labels = {"p1": "AB1", "p2": "AB1", "p3": "XY /// AB2", "p4": "AB9", "gone": "AB3"}
    assert matched_sets(SETS, ["p1", "p2", "p3", "p4"], labels) == {"ONE": ["p1", "p2", "p3"], "TWO": []}
