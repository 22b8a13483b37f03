"""More tools' files: each is read by a rule, or refused with a hint that leads to the right reading."""

import json
import re
import shlex
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from steadyrank import notes
from steadyrank.errors import InputError
from steadyrank.inputs import Reading, Upload, read_modules, read_names, runs_from_files
from steadyrank.spelling import spoken_to

TOOLS = Path(__file__).parents[1] / "data" / "tools"
EXPECTED = json.loads((TOOLS / "expected.json").read_text())  # model-labelled
SETTLED_BY = {
    "aggregated-scores.csv": {"best": "low"},
    "galaxy-deseq2.tabular": {"by": "6", "best": "low"},
    "lefse.res": {"by": "4", "best": "high"},
    "logreg-scores.csv": {"best": "abs"},
    "own-p-beside-statistic.tsv": {"by": "PermPvalue", "best": "low"},
    "signed-scores.csv": {"best": "abs"},
}


def runs(name, **options):
    with spoken_to("shell"):
        return list(runs_from_files([TOOLS / name], Reading(**options)))


def pasted(message):
    """The first options that a refusal suggests, as a user would paste them."""
    word = r"""(?:'[^']*'|"[^"]*"|[^\s,'"()]|,(?! ))+"""
    words = shlex.split(re.search(rf"--\w+ {word}(?: --\w+ {word})?", message.split("\n")[1])[0].rstrip("."))
    return {name.removeprefix("--"): value for name, value in zip(words[::2], words[1::2], strict=True)}


@pytest.mark.parametrize("name", [name for name, expected in EXPECTED.items() if "rankings" in expected])
def test_rankings(name):
    (run,) = runs(name, **SETTLED_BY.get(name, {}))
    (wanted,) = EXPECTED[name]["rankings"]
    places = np.cumsum([0, *map(len, wanted["order"])])
    assert [sorted(run.features[a:b]) for a, b in pairwise(places)] == wanted["order"]
    assert (run.features[run.depth :], run.tied.sum()) == (
        wanted.get("unranked", []),
        EXPECTED[name].get("tied", 0),
    )
    if directions := EXPECTED[name].get("directions"):
        assert dict(zip(run.features, run.directions, strict=True)) == directions


@pytest.mark.parametrize("name", [name for name, expected in EXPECTED.items() if "must_name" in expected])
def test_refusals(name):
    with pytest.raises(InputError) as refusal:
        runs(name)
    message = str(refusal.value).removeprefix(str(TOOLS / name))
    assert [part for part in EXPECTED[name]["must_name"] if part not in message] == []
    assert [part for part in [*EXPECTED[name].get("must_not_name", []), "matrix"] if part in message] == []


@pytest.mark.parametrize(
    ("name", "best"),
    [
        ("wrong-hint.txt", "VRN87 -1"),
        ("perseus-export.txt", "Q9ZZ21 0"),
        ("maaslin2.tsv", "Genus.sp70 -1"),
        ("ratios-alone.csv", "VRN18 -1"),
        ("signed-scores.csv", "g__Taxon18 -1"),
        ("aggregated-scores.csv", "VRN73 0"),
        ("own-p-beside-statistic.tsv", "VRN47 0"),
        ("multinomial.rds", "VRN1 1"),
    ],
)
def test_the_first_hint_pasted_gives_a_sound_reading(name, best):
    with pytest.raises(InputError) as refusal:
        runs(name)
    (run,) = runs(name, **pasted(str(refusal.value)))
    assert signed(run)[0] == best


def signed(run):
    signs = np.zeros(run.depth, int) if run.directions is None else run.directions
    return [f"{feature} {sign}" for feature, sign in zip(run.features, signs, strict=False)]


@pytest.mark.parametrize(
    "name", ["cox.csv", "cox.estimates.csv", "cox.ratios.csv", "ratios.csv", "deviance.csv"]
)
def test_order_and_signs_are_those_of_r(name):
    (run,) = runs(f"r/{name}")
    assert signed(run) == (TOOLS / "r" / f"{name.split('.')[0]}.txt").read_text().splitlines()


def test_rank_sums_settle_no_tie_unless_asked():
    down = {f"G{number:03}" for number in range(31, 41)}
    (run,) = runs("r/rank-sums.csv")
    assert run.tied[:40].all() and down.intersection(run.features[:25])
    (run,) = runs("r/rank-sums.csv", ties="statistic")
    assert not down.intersection(run.features[:25])


def test_a_multinomial_fit_is_one_model_and_separate_fits_are_runs():
    for name, options in (("r/classes.rds", {}), ("r/classes.csv", {"best": "abs", "id": "1"})):
        with pytest.raises(InputError, match=r"multinomial|runs-in-columns"):
            runs(name, **options)
    (run,) = runs("r/classes.rds", duplicates="best")
    assert run.features[: run.depth] == (TOOLS / "r" / "classes.txt").read_text().split()
    assert [run.name for run in runs("r/classes.rds", split="class")] == ["early", "middle", "late"]
    assert [run.name for run in runs("r/fits.rds")] == ["loose", "tight"]


def test_numbered_classes_side_by_side_are_one_fit_too(refusal, orders):
    table = ",1,2\n(Intercept),0.25,-0.25\na,1.5,0\nb,0,2.5\nc,0,0"
    assert "multinomial" in refusal(table, best="abs")
    assert orders(table, best="abs", layout="runs-in-columns") == {"1": "a", "2": "b"}


def test_64_bit_integers_keep_every_digit():
    (run,) = runs("r/integer64.rds")
    assert (run.features, run.depth) == (["-2", "9007199254740993", "7157"], 2)


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in zip("abcdefgh", *columns, strict=False))])


P = [0, 0, 0.001, 0.02, 0.3, 0.9]


@pytest.mark.parametrize(
    ("content", "order", "rule"),
    [
        (table("gene,coef,P>|z|", [9, 1], [0.2, 0.1]), "ba", "P>|z|"),
        (table("gene,Estimate,Pr(>|W|)", [9, 1], [0.2, 0.1]), "ba", "Pr(>|W|)"),
        (table("gene,Estimate,Prob > F", [9, 1], [0.2, 0.1]), "ba", "Prob > F"),
        (table("gene,FDR,wilcox_p", [0.3, 0.3, 0.5], [0.2, 0.1, 0.5]), "bac", "wilcox_p"),
        (
            table("ID,GENPOS,BETA,SE,CHISQ,LOG10P", [9, 12], [9, 1], [9, 0.1], [1, 100], [0.5, 22.8]),
            "ba",
            "chisq",
        ),
        (table("feature,importance,shap_value", [1, 2], [0.2, 0.1]), "ba", "importance"),
        (table("gene,pvalue", ["1E-400", "0", "9e-401", "4.94e-324", "4.93e-324"]), "bcaed", "pvalue"),
        (table("gene,df,LRT,pvalue", [2] * 6, [900, 950, 13, 7, 2, 0.2], P), "bacdef", "pvalue"),
        (
            table("gene,statistic,logFC,pvalue", [25, 0, 24, 2, 17, 12], [1, -2, 0.9, -0.5, 0.2, 0], P),
            "bacdef",
            "pvalue",
        ),
        (table("feature,split,gain", [3, 3, 1, 1], [1.5, 9.5, 0.5, 0.7]), "badc", "Gain"),
        (table("var,rel.inf", [20.5, 79.5]), "ba", "rel.inf"),
        (table("gene,score", [0.5, 0.9, -0.001]), "bac", "score"),
        (table("gene,score", [0.9, 0.5, 1e-7, 1e-8, 1e-9]), "abcde", "score"),
        (table("gene,coef", [0.4, 1.2]), "ba", "coef"),
        (table("gene,FC,logFC,pvalue", *[["#DIV/0!", "#DIV/0!", 2]] * 2, [0.2, 0.1, 0.3]), "bac", "pvalue"),
    ],
)
def test_other_files_of_these_kinds(read, content, order, rule):
    (run,) = read(content)
    assert ("".join(run.features), run.tied.any()) == (order, False)
    assert run.ranked_by.startswith(rule + ",")


@pytest.mark.parametrize(
    "content",
    [
        table("gene,baseMean,pvalue", [5, 80, 9, 70, 3, 40], P),
        table("gene,logFC,pvalue", [0.1, 0.2, 1, -2, 3, 4], P),
        table("gene,statistic,pvalue", [25, 0], P),
    ],
)
def test_a_column_that_does_not_follow_the_p_values_settles_no_tie(read, content):
    assert read(content)[0].tied[:2].all()


def test_ties_can_all_be_drawn(read):
    assert read(table("gene,t,pvalue", [1, 2], P), ties="none")[0].tied.all()


@pytest.mark.parametrize(
    ("content", "hint", "order"),
    [
        (table("gene,coef,p_wald", [9, 1], [0.2, 0.1]), {"by": "p_wald", "best": "low"}, "ba"),
        (table("gene,t,EMP1", [9, 1], [0.2, 0.1]), {"by": "EMP1", "best": "low"}, "ba"),
        (table("gene,logFC,neglog10p", [9, 1], [0.7, 1.5]), {"by": "neglog10p", "best": "high"}, "ba"),
        (table("SNP,CHR,BP,P_BOLT", [1, 2], [50, 70], [0.2, 0.1]), {"by": "P_BOLT", "best": "low"}, "ba"),
        (
            table("NAME,SIZE,NES,NOM p-val", [90, 15], [1.1, -2], [0.2, 0.1]),
            {"by": "NOM p-val", "best": "low"},
            "ba",
        ),
        (table("ID,pvalue,rank", P[1:], [900, 40, 3000, 12, 200]), {"by": "pvalue"}, "abcde"),
        (table("Name,Score", [0.4, 1e-7, 1, 3e-5, 0.02]), {"best": "low"}, "bdeac"),
        (table("Name,Score", [3, 8, 20, 21, 40]), {"best": "low"}, "abcde"),
        (table("Name,Score,FDR", [3, 1, 20], [0.2, 0.1, 0.9]), {"best": "low"}, "bac"),
        (table("features,scores", [-2.5, -4, -3]), {"best": "abs"}, "bca"),
        (table("term,estimate", [0.8, 0.5, 0.9]), {"best": "ratio"}, "bac"),
        (table(",s1", [1, 1, 1, 0.4, 1, 2, 1, 1]), {"best": "ratio"}, "df"),
        (table("gene,fold_change", [0.1, 3, 1.1]), {"best": "ratio"}, "abc"),
    ],
)
def test_other_files_are_asked_about(refusal, read, content, hint, order):
    assert pasted(refusal(content)) == hint
    (run,) = read(content, **hint)
    assert "".join(run.features[: run.depth]) == order


def test_columns_that_cannot_be_told_are_listed_and_none_is_suggested(refusal):
    message = refusal(table("gene,num,length", [4, 5], [900, 70]))
    assert '"num" and "length"' in message and "--by COLUMN" in message


def test_a_later_hint_keeps_the_options_given_before():
    with pytest.raises(InputError, match="--where metadata=diet,value=vegan") as refusal:
        runs("maaslin2.tsv", where="metadata=diet")
    assert "--duplicates" not in str(refusal.value)
    with pytest.raises(InputError, match="--split metadata,value"):
        runs("maaslin2.tsv", split="metadata")


def test_a_value_may_hold_a_comma(orders):
    assert orders('gene,group,t\na,"T, naive",1\nb,B,2', where="group=T, naive") == {"run": "a"}


def test_estimates_that_cannot_be_told_from_ratios_give_no_direction(read, refusal):
    with notes.collected() as said:
        (run,) = read(table("term,estimate,p.value", [0.5, 1.5], [0.01, 0.2]))
    assert run.directions is None and "coefficients or ratios" in said[0]
    (run,) = read(table("term,estimate,p.value", [1.5, 0.9, 0.5], [0.01, 0.1, 0.2]))
    assert list(run.directions) == [1, 1, 1]
    assert "cannot be a ratio" in refusal(table("gene,logFC", [1, -1]), best="ratio")
    assert "not a number" in refusal(table("gene,logFC", [1, "#DIV/0!", 2]))


def test_a_matrix_of_ratios(read):
    first, _ = read(",run1,run2\na,0.2,1.1\nb,3,4\nc,1.5,0.9", best="ratio")
    assert signed(first) == ["a -1", "b 1", "c 1"]


@pytest.mark.parametrize(
    ("content", "features", "labels"),
    [
        ("CpG,gene,pvalue\nx1,TP53,0.1\nx2,TP53,0.2", ["x1", "x2"], {"x1": "TP53", "x2": "TP53"}),
        (
            "locus,pvalue,gene\n1:5000:A:G,0.1,NA\n2:7000:C:T,0.2,MYC",
            ["1:5000:A:G", "2:7000:C:T"],
            {"2:7000:C:T": "MYC"},
        ),
        (",SYMBOL,GENENAME,t\np1,ABL1,a kinase,2\np2,---,,1", ["p1", "p2"], {"p1": "ABL1"}),
        ("gene,lead_snp,pvalue\nTP53,rs1,0.1\nMYC,rs2,0.2", ["TP53", "MYC"], {}),
        ("gene,gene_name,pvalue\nTP53,tumor protein,0.1\nMYC,an oncogene,0.2", ["TP53", "MYC"], {}),
        ("probe,symbol,run1,run2\np1,A /// B,1,2\np2,,2,1\np3,,3,3", ["p1", "p2", "p3"], {"p1": "A /// B"}),
        ("run,probe,symbol,rank\n1,p1,A,1\n2,p2,B,1", ["p1"], {"p1": "A"}),
        ("m/z,pvalue\n109.60,0.1\n88.125,0.2", ["109.60", "88.125"], {}),
    ],
)
def test_features_and_their_labels(read, content, features, labels):
    run = read(content)[0]
    assert (run.features, run.labels) == (features, labels)


def test_each_table_has_its_own_labels():
    files = ["probe,symbol,t\np,A,1\nq,B,2", "probe,symbol,t\nq,B,1\np,A,2", "probe,symbol,t\nq,A,1\np,B,2"]
    read = runs_from_files([Upload(f"{at}.csv", text.encode()) for at, text in enumerate(files)], Reading())
    assert [run.labels["p"] + run.labels["q"] for run in read] == ["AB", "AB", "BA"]


def test_markers_after_their_genes(refusal, orders):
    assert pasted(refusal("gene,SNP,pvalue\nA,rs1,0.1\nB,rs2,0.2")) == {"id": "SNP"}
    repeated = "gene,SNP,pvalue\nA,rs1,0.1\nA,rs2,0.2"
    assert (orders(repeated), orders(repeated, duplicates="best")) == ({"run": "rs1 rs2"}, {"run": "A"})


def test_a_column_that_cannot_be_used_is_named(read):
    with notes.collected() as said:
        read(table("gene,logFC,wald,pvalue", ["(1)", "(2)", 3], ['"2,524.8"', 80.5, 3.5], P))
    assert [each.split('"')[1] for each in said] == ["logFC", "wald"]


def test_one_unannotated_probe_is_no_gene(refusal, orders):
    content = "code,gene,pvalue\nM1,NA,0.1\nM2,MYC,0.2"
    assert pasted(refusal(content)) == {"id": "code"}
    assert orders(content, id="gene") == {"run": "NA MYC"}


@pytest.mark.parametrize("gene", ["HR", "SET", "RANK"])
def test_a_gene_with_the_name_of_a_column_is_no_header(orders, gene):
    assert orders(f"{gene}\t2.5\nMYC\t1.5\n", "run.rnk") == {"run": f"{gene} MYC"}


def test_a_geo_series_that_was_cut_short_is_refused():
    series = b'!Series_title\t"x"\n!series_matrix_table_begin\n"ID_REF"\t"s"\n"p1"\t1.5\n'
    assert read_names(Upload("GSE.txt", series + b"!series_matrix_table_end\n")) == ["p1"]
    with pytest.raises(InputError, match="cut short"):
        read_names(Upload("GSE.txt", series))


def test_other_readers_name_no_option_of_add():
    with spoken_to("shell"), notes.collected() as said, pytest.raises(InputError) as refusal:
        read_names(Upload("list.txt", b"My best hits\na\nb\n"))
        read_modules(Upload("modules.csv", b"gene,module\na,blue\n,blue\nc,red\n"))
    assert "title" in said[0] and "missing" in str(refusal.value)
    assert "--" not in said[0] + str(refusal.value)
