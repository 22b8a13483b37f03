"""Which column ranks a table, and which names its features."""

import pytest

SEURAT = """\
"","p_val","avg_log2FC","pct.1","pct.2","p_val_adj","cluster","gene"
"CD3D",0,1.5,0.9,0.1,0,"0","CD3D"
"LYZ",0,-2.5,0.1,0.9,0,"0","LYZ"
"LYZ.1",1e-9,3,0.9,0.1,1e-5,"1","LYZ"
"CD3D.1",1e-4,-1,0.1,0.9,1,"1","CD3D"
"""
SCANPY = """\
,group,names,scores,logfoldchanges,pvals,pvals_adj
0,B,CD79A,40,1,0,0
1,B,CD3D,-50,-0.5,0,0
2,T,CD3D,9,2,1e-9,1e-8
"""


@pytest.mark.parametrize(
    ("table", "order", "rule"),
    [
        ("gene,padj,pvalue\na,0.1,0.02\nb,0.1,0.01", "b a", "pvalue, lowest first"),
        ("gene,adj.P.Val,t\na,0.1,1\nb,0.2,-2", "b a", "t, largest absolute value first"),
        ("gene,logFC,FDR\na,1,0.1\nb,-2,0.1\nc,9,0.5", "b a c", "FDR, lowest first"),
        ("gene,logFC\na,1\nb,-2", "b a", "logFC, largest absolute value first"),
        ("GENE,P.VALUE,T\na,0,1\nb,0,-2", "b a", "P.Value, lowest first"),
        (",logFC,LR,PValue\na,9,1,0\nb,1,2,0", "b a", "PValue, lowest first"),
        (",scores_,pvalues_\na,1,0\nb,2,0", "b a", "pvalues_, lowest first"),
        (",myAUC,avg_diff,power\na,0.6,3,0.2\nb,0.1,-1,0.8", "b a", "power, highest first"),
        ("names,scores\na,-3\nb,1", "b a", "scores, highest first"),
        (",B,T,MeanDecreaseAccuracy\na,9,9,-5\nb,1,1,1", "b a", "MeanDecreaseAccuracy, highest first"),
        (",%IncMSE,IncNodePurity\na,-5,9\nb,1,1", "b a", "%IncMSE, highest first"),
        ("feature,importance\na,0\nb,0.5\nc,0", "b", "importance, highest first"),
        ("feature,coef\na,0\nb,-2\nc,1", "b c", "coef, largest absolute value first"),
        (",1\n(Intercept),9\na,0\nb,-2", "b", "coefficient, largest absolute value first"),
        ("gene,rank,pvalue\na,2,0.1\nb,1,0.2", "b a", "rank, lowest first"),
        ("name,rank,pvalue\na,genus,0.2\nb,family,0.1", "b a", "pvalue, lowest first"),
        ("gene,pvalue\na,1e-300\nb,1e-400", "b a", "pvalue, lowest first"),
        ("gene,score\na,−1\nb,+2\nc,n/a", "b a", "score, highest first"),
        ("gene,description\nb,a kinase\na,a ligase", "b a", "list order"),
        ("gene,notes\nb,\na,", "b a", "list order"),
        (",X.IncMSE,IncNodePurity\na,-5,9\nb,1,1", "b a", "X.IncMSE, highest first"),
        (",ALL,AML\na,20.5,20.5\nb,100,100\nc,0,0", "b a c", "Overall, highest first"),
        ("feature,coef\nintercept,9\nconst,8\na,1\nb,-2", "b a", "coef, largest absolute value first"),
        ("gene;P.Value\na;0,2\nb;0,1\nc;#N/B\nd;#N/D", "b a", "P.Value, lowest first"),
        ('"","s1"\n', "", "s1, largest absolute value first"),
        ('"","logFC","AveExpr","t","P.Value","adj.P.Val","B"\n', "", "P.Value, lowest first"),
        ('"","baseMean","log2FoldChange","lfcSE","stat","pvalue","padj"\n', "", "pvalue, lowest first"),
        ('""\r\n', "", "list order"),
        ("gene,pvalue\n", "", "pvalue, lowest first"),
    ],
)
def test_the_rule(read, table, order, rule):
    (run,) = read(table)
    assert (" ".join(run.features[: run.depth]), run.ranked_by) == (order, rule)
    assert not run.tied.any()


def test_scores_signs_and_statistics_follow_the_order(read):
    (run,) = read(",logFC,t,P.Value\na,1,2,0.2\nb,-3,-4,0.1\nc,1,1,NA")
    assert run.features == ["b", "a", "c"]
    assert (list(run.scores), list(run.directions), list(run.statistics)) == ([0.1, 0.2], [-1, 1], [-4, 2])
    (run,) = read(",logFC,t,P.Value\na,1,2,0.2\nb,-3,-4,0.1", by="t")
    assert (list(run.scores), list(run.directions), run.statistics) == ([-4, 2], [-1, 1], None)


@pytest.mark.parametrize("groups", ["B,T", "s1,s2"])
def test_the_groups_of_an_f_test_are_no_statistics(read, groups):
    (run,) = read(f",{groups},AveExpr,F,P.Value,adj.P.Val\na,9,9,5,80,0,0\nb,1,-1,5,90,0,0")
    assert (run.features, run.directions, run.statistics) == (["b", "a"], None, None)


def test_a_missing_effect_leaves_the_sign_of_the_statistic(read):
    (run,) = read("names,scores,logfoldchanges,pvals\na,-9,,0\nb,2,1,0.1\nc,1,-1,0.2")
    assert list(run.directions) == [-1, 1, -1]


@pytest.mark.parametrize("table", ["gene,pvalue\na,NA\nb,NA", '"Overall"\n"a"\t\n"b"\t\n', ",t,p\na,,\nb,,"])
def test_a_run_whose_scores_are_all_missing_ranks_nothing(read, table):
    (run,) = read(table)
    assert (run.depth, run.features) == (0, ["a", "b"])


@pytest.mark.parametrize(
    "table", [",run1,run2\n(Intercept),3,4\na,0,1\nb,-2,0", ",(Intercept),a,b\nrun1,3,0,-2\nrun2,4,1,0"]
)
def test_a_matrix_of_coefficients_ranks_neither_zeros_nor_the_intercept(orders, table):
    assert orders(table, best="abs") == {"run1": "b", "run2": "a"}


def test_one_of_several_models_keeps_its_own_signs(read):
    (run,) = read(",s0,s1\n(Intercept),1,1\na,1,-2\nb,0,1", by="s1")
    assert (run.features, list(run.directions)) == (["a", "b"], [-1, 1])


@pytest.mark.parametrize(
    ("table", "order"),
    [
        (",SYMBOL,pvalue\np2,TP53,0.2\np1,TP53,0.1", "p1 p2"),
        (",gene,pvalue\n17,a,0.2\n4,b,0.1", "b a"),
        (",Unnamed: 0,pvalue\n0,a,0.2\n1,b,0.1", "b a"),
        (",SYMBOL,ENTREZID,pvalue\n7157,NA,7157,0.2\n672,NA,672,0.1", "672 7157"),
        ("id,gene,pvalue\n1,a,0.2\n2,b,0.1", "b a"),
        ("pvalue,Symbol,ProbeID\n0.2,x,a\n0.1,x,b", "b a"),
        ("chromosome,locus,pvalue\nX,a,0.2\nX,b,0.1", "b a"),
        ("locus,pvalue\n7157,0.2\n672,0.1", "672 7157"),
        ("gene,pvalue\n'-a,0.2\nOct-4,0.1\nDEC-205,0.3", "Oct-4 -a DEC-205"),
    ],
)
def test_the_column_of_names(orders, table, order):
    assert orders(table) == {"run": order}


@pytest.mark.parametrize(
    ("table", "says", "options", "settled"),
    [
        (
            SEURAT,
            ["lines 2 and 4", '"0" and "1"', "--where cluster="],
            {"where": "cluster=1"},
            {"run": "LYZ CD3D"},
        ),
        (SEURAT, ["--split cluster"], {"split": "cluster"}, {"0": "LYZ CD3D", "1": "LYZ CD3D"}),
        (SCANPY, ["--split group"], {"split": "group"}, {"B": "CD3D CD79A", "T": "CD3D"}),
        (SCANPY, ["--layout table"], {"layout": "table", "duplicates": "best"}, {"run": "CD3D CD79A"}),
        (
            "gene,tissue,pvalue\na,x,0.1\nb,x,0.2\na,y,0.4\nb,y,0.3",
            ["lines 2 and 4", "--split tissue"],
            {"split": "tissue"},
            {"x": "a b", "y": "b a"},
        ),
        (
            "gene,spot,pvalue\na,p,0.2\na,q,0.1",
            ['"a" appears twice', "--id spot"],
            {"id": "spot"},
            {"run": "q p"},
        ),
        ("gene,pvalue\na,0.3\nb,0.2\na,0.1", ["--duplicates best"], {"duplicates": "best"}, {"run": "a b"}),
        (
            "gene,pvalue\nNA,0.1\nb,0.2\nNA,0.3",
            ["lines 2 and 4", "missing"],
            {"duplicates": "best"},
            {"run": "b"},
        ),
        ("gene,m1,m2\na,1.5,2\nb,2.5,1", ["--by COLUMN"], {"by": "m2", "best": "low"}, {"run": "b a"}),
        (
            ",locus,pvalue\n2,25,0.1\n1,7157,0.5",
            ["--id locus", "--id 1"],
            {"id": "locus"},
            {"run": "25 7157"},
        ),
        ("gene,m\na,1\nb,2", ['"m"', "--best"], {"best": "high"}, {"run": "b a"}),
        ("a\t1.5\nb\t2.5", ["--layout list"], {"layout": "list"}, {"run": "a b"}),
        ("gene,pvalue,pvalue\na,0.1,0.2\nb,0.2,0.1", ["--by 2"], {"by": "3"}, {"run": "b a"}),
        ("gene,pvalue\na,3\nb,9", ["line 2", '"3"'], {"by": "pvalue", "best": "high"}, {"run": "b a"}),
        ("gene,rank\na,-1.2\nb,2.7", ["cannot be a rank"], {"best": "high"}, {"run": "b a"}),
        (",pvalue\n1,0.2\n2,0.1", ["no column holds feature names", "--id"], {"id": "1"}, {"run": "2 1"}),
        ("feature,support\na,False\nb,True", ["--where support="], {"where": "support=True"}, {"run": "b"}),
        ("feature;support\na;FALSCH\nb;WAHR", ["--where support="], {"where": "support=WAHR"}, {"run": "b"}),
        (
            "gene,logFC,wilcox_p\na,1,0.01\nb,2,0.5",
            ["--by wilcox_p --best low", "--by logFC"],
            {"by": "wilcox_p", "best": "low"},
            {"run": "a b"},
        ),
        (",x\na,NA\nb,NA", ["--best"], {"best": "high"}, {"run": ""}),
        (",0\na,\nb,", ["--best"], {"best": "high"}, {"run": ""}),
        ("gene,share\na,5%\nb,9%", ['"5%"'], {"layout": "list"}, {"run": "a b"}),
    ],
)
def test_the_option_that_a_refusal_names_settles_it(refusal, orders, table, says, options, settled):
    message = refusal(table)
    assert message.startswith("run.csv") and message.count("\n") == 1
    assert [part for part in says if part not in message] == []
    assert orders(table, **options) == settled


@pytest.mark.parametrize(
    ("table", "options", "says"),
    [
        ("gene,t,pvalue\na,1,<0.001\nb,2,<0.001", {}, 'line 2: "<0.001" in "pvalue" is not a number'),
        ("gene,logFC,pvalue\na,1,NA\nb,2,NA", {}, '"pvalue" has no values, but "logFC" has'),
        ("gene,t,pvalue\na,1,0.1", {"best": "abs"}, "largest p-values"),
        ("gene,rank\na,0\nb,0\nc,1", {}, "lines 2 and 3: several features have rank 0"),
        ("gene,pvalue\na,0.1", {"by": "q"}, 'no column "q"'),
        (SEURAT, {"where": "cluster=7"}, 'Its values are "0" and "1"'),
        ("gene\trank\na\t999\nb\t1,000", {}, 'line 3: "1,000" in "rank" may have a decimal mark'),
        ("gene;rank\na;999\nb;1.000", {}, 'line 3: "1.000" in "rank" may have a decimal mark'),
        ("gene;score\na;1,5\nb;2.5\nc;3,5", {}, "line 3"),
        ("gene,score\na,0,5\nb,1,25", {}, "marked decimals"),
        ("gene,pvalue\n" + "g" * 501 + ",0.1", {}, "line 2: The feature name"),
        ("run1,run2,run3\n2,1,3\n1,2,1\n3,3,2", {}, "a column of names"),
        ("0.5\n0.25\n", {}, "a score with no feature name"),
    ],
)
def test_refusals(refusal, table, options, says):
    assert says in refusal(table, **options)


@pytest.mark.parametrize(
    "damaged",
    [
        "2-Sep",
        "Sep-02",
        "02. Sep",
        "2024-09-02",
        "9/2/2024",
        "45537",
        "2.31E+19",
        "#N/A",
        "01-mars",
        "02-set",
        "1.maalis",
        "3月1日",
        "#NV",
        "#¿NOMBRE?",
    ],
)
def test_a_name_that_a_spreadsheet_changed_is_refused(refusal, damaged):
    message = refusal(f"gene,pvalue\na,0.1\n{damaged},0.2\nb,0.3\nc,0.4\n")
    assert "line 3: a spreadsheet" in message and damaged in message


def test_the_best_of_tied_duplicates_does_not_depend_on_row_order(read):
    rows = ["a,1,0.1", "a,-1,0.1"]
    one, other = (
        read("\n".join(["gene,t,pvalue", *each]), duplicates="best")[0] for each in (rows, rows[::-1])
    )
    assert list(one.directions) == list(other.directions)
