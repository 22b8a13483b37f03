"""Repeat the experiments of Jurman et al. (2008), and print the tables of docs/paper.md.

    python examples/paper.py [FOLDER]

The store and the plots go in FOLDER, by default ./paper. A second call reuses the stored runs.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import steadyrank
from steadyrank import Experiment, Project, example, synthetic

RUNS = 100
RANKERS = ("t", "svm-1rfe", "svm-rfe", "svm-erfe", "trsvm-1rfe")


def resampled(project: Project, dataset: str, ranker: str, runs: int) -> Experiment:
    experiment = project.experiment(f"{dataset}-{ranker}", create=True)
    experiment.resample(dataset, ranker, runs, classifier="svm")
    return experiment


def synthetic_experiment(project: Project, informative: int, runs: int) -> Experiment:
    """SVM-RFE on f`informative`/100."""
    dataset = project.add_dataset(f"f{informative}", *synthetic.make(informative, 100, seed=informative))
    return resampled(project, dataset.name, "svm-rfe", runs)


def synthetic_stability(project: Project, runs: int = RUNS) -> pd.DataFrame:
    """The distance of whole lists, and the bend: the k at which it grows least, and is lowest normalised."""
    rows = {}
    for informative in (10, 30):
        curve = synthetic_experiment(project, informative, runs).stability(k="all").set_index("k")
        rows[f"f{informative}/100"] = {
            "canberra": curve["canberra"][100],
            "random": curve["canberra_expected"][100],
            "flattest": curve["canberra"].diff().loc[:50].idxmin(),
            "steadiest": curve["canberra_norm"].idxmin(),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def correlation_modules(project: Project, experiment: Experiment, ks: list[int]) -> pd.DataFrame:
    """The mean distance, plain and normalised, when swaps among correlated features do not count."""
    dataset = experiment.summary()["dataset"][0]
    curves = {"none": experiment.stability(k=ks)}
    for threshold in (0.8, 0.7):
        project.modules_correlate(f"{dataset}-{threshold}", dataset, threshold=threshold)
        curves[f"|r| > {threshold}"] = experiment.stability(k=ks, modules=f"{dataset}-{threshold}")
    return pd.concat(
        {name: each.set_index("k")[["canberra", "canberra_norm"]] for name, each in curves.items()}
    ).unstack()


def classifiers(project: Project, runs: int = RUNS, rankers: tuple[str, ...] = RANKERS) -> pd.DataFrame:
    """Test error and stability of each ranker on the Golub data, on the same splits."""
    project.add_dataset("golub", example.EXPRESSION, example.SAMPLES)
    tables = {
        each: resampled(project, "golub", each, runs).accuracy(k=[10, 50]).set_index("k") for each in rankers
    }
    return pd.concat(tables)[["error", "canberra_norm"]].unstack()


def enrichment(project: Project, runs: int = RUNS) -> pd.DataFrame:
    """Genes against gene sets, where the members of a set carry the same signal and so trade places.

    There are 40 sets of 25 genes, in 40 samples. Five sets differ between the classes, by 0.4 to 1.2 SD.
    """
    genes, samples = [f"g{number:04d}" for number in range(1000)], [f"s{number:02d}" for number in range(40)]
    is_case = np.arange(40) % 2
    effects = np.repeat([1.2, 1.0, 0.8, 0.6, 0.4, *[0] * 35], 25)
    values = np.random.default_rng(0).normal(np.outer(effects, is_case))
    classes = pd.Series(np.where(is_case, "case", "control"), index=samples)
    project.add_dataset("pathways", pd.DataFrame(values, index=genes, columns=samples), classes)
    project.add_modules(
        "pathways", {f"set-{number + 1:02d}": genes[25 * number :][:25] for number in range(40)}
    )
    by_gene = resampled(project, "pathways", "t", runs)
    by_gene.enrich("pathways", "pathways-sets")
    levels = {"genes": by_gene, "gene sets": project.experiment("pathways-sets")}
    curves = {
        name: each.stability(k=[1, 3, 5, 10]).set_index("k")["canberra_norm"] for name, each in levels.items()
    }
    return pd.DataFrame(curves).T


def main(folder: Path) -> None:
    def show(title: str, table: pd.DataFrame) -> None:
        print(f"\n{title}\n{table.round(3).to_string()}", flush=True)

    folder.mkdir(parents=True, exist_ok=True)
    with steadyrank.open(folder / "paper.db") as project:
        show("SVM-RFE on the synthetic data, at k = 100", synthetic_stability(project))
        project.plot(["f10-svm-rfe", "f30-svm-rfe"], "stability", folder / "synthetic.png")

        show("Rankers on the Golub data", classifiers(project))
        project.plot([f"golub-{ranker}" for ranker in RANKERS], "accuracy", folder / "classifiers.png", k=100)

        for name, ks in (("f30-svm-rfe", [10, 30]), ("golub-svm-rfe", [10, 50])):
            show(f"Correlation modules in {name}", correlation_modules(project, project.experiment(name), ks))
        project.plot("f30-svm-rfe", "stability", folder / "modules.png", modules="f30-0.7")

        show("canberra_norm of genes and of gene sets", enrichment(project))
        project.plot(["pathways-t", "pathways-sets"], "stability", folder / "enrichment.png", k=20)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "paper"))
