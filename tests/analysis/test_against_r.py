"""The built-in rankers and models against R's own, on the ALL data and on simulated read counts."""

# ruff: noqa: F811

import numpy as np
import pandas as pd
import pytest

from steadyrank.analysis import classifiers
from steadyrank.measures.models.normalising import Libraries, log_cpm
from steadyrank.measures.models.pooled import PooledCounts
from steadyrank.model.dataset import LabelledMatrix
from steadyrank.model.outcome import Classes, Number, Survival
from steadyrank.model.sheet import Sheet
from tests.analysis.peers import in_r, ranked, read_counts, training
from tests.support.all_samples import on_all
from tests.support.r import rscript_path  # noqa: F401


def same(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-7)


@pytest.fixture(scope="module")
def leukaemia(rscript_path, tmp_path_factory):
    """Every eighth probe, in the patients whose remission was followed; whole, and with gaps."""
    folder = tmp_path_factory.mktemp("all")
    code = """
        suppressMessages(library(ALL)); data(ALL)
        day <- function(text) as.numeric(as.Date(text, "%m/%d/%Y"))
        sheet <- with(pData(ALL), data.frame(
          sex, age, lineage = substr(BT, 1, 1), event = as.integer(relapse),
          fusion = ifelse(mol.biol %in% c("NEG", "BCR/ABL"), as.character(mol.biol), "other"),
          months = (day(`date last seen`) - day(date.cr)) %/% 30
        ))
        kept <- complete.cases(sheet) & sheet$months >= 0
        write.csv(sheet[kept, ], "sheet.csv", row.names = FALSE)
        out$values <- t(exprs(ALL)[seq(1, nrow(ALL), 8), kept])
    """
    values = in_r(rscript_path, folder, code)["values"]
    sheet = pd.read_csv(folder / "sheet.csv")
    values = values.reshape(-1, len(sheet))
    gaps = np.where(np.random.default_rng(0).random(values.shape) < 0.1, np.nan, values)
    gaps[::3] = values[::3]
    gaps[1, sheet["sex"] == "F"] = np.nan
    return values, gaps, sheet


def outcome_of(sheet, name):
    if name == "age":
        return Number(name, sheet[name].to_numpy(float))
    if name == "months":
        return Survival(name, sheet[name].to_numpy(float), sheet["event"].to_numpy())
    return Classes(name, list(sheet[name]))


def test_limma(leukaemia, rscript_path, tmp_path):
    values, gaps, sheet = leukaemia
    gaps = gaps.copy()
    gaps[2], gaps[4, sheet["lineage"] == "T"], gaps[5, 3:] = np.nan, np.nan, np.nan
    drawn = np.sort(np.random.default_rng(1).integers(0, len(sheet), 60))
    models = [
        ("lineage", []),
        ("lineage", ["sex", "age"]),
        ("fusion", []),
        ("fusion", ["sex", "age"]),
        ("age", ["fusion"]),
    ]
    code = """
        sheet$fusion <- factor(sheet$fusion, c("BCR/ABL", "NEG", "other"))
        statistic <- function(x, formula) {
          design <- model.matrix(formula, sheet)
          tested <- which(attr(design, "assign") == max(attr(design, "assign")))
          fit <- limma::eBayes(limma::lmFit(x, design))[, tested]
          if (length(tested) == 1) fit$t else fit$F
        }
    """
    for number, (name, covariates) in enumerate(models):
        code += f"out$m{number} <- sapply(list(x, gaps), statistic, ~ {' + '.join([*covariates, name])})\n"
    theirs = in_r(
        rscript_path, tmp_path, code, x=values[:, drawn], gaps=gaps[:, drawn], sheet=sheet.iloc[drawn]
    )
    for number, (name, covariates) in enumerate(models):
        for x, expected in zip([values, gaps], theirs[f"m{number}"].reshape(2, -1), strict=True):
            run = ranked("limma", training(x, outcome_of(sheet, name), drawn, sheet=sheet[covariates]))
            same(run.scores, expected)
            assert run.rows.tolist() == np.argsort(-np.abs(expected))[: np.isfinite(expected).sum()].tolist()


def test_limma_where_all_variances_agree_and_where_features_are_few(rscript_path, tmp_path):
    rng = np.random.default_rng(0)
    outcome, y = Classes("y", list("ab" * 5)), np.arange(10) % 2
    alike = rng.normal(size=10) * rng.uniform(0.9, 1.1, (50, 1)) + rng.normal(size=(50, 1)) * y
    few = rng.normal(size=(4, 10)) * [[1], [3], [10], [30]]
    code = """
        t_of <- function(x) limma::eBayes(limma::lmFit(x, cbind(1, rep(0:1, 5))))$t[, 2]
        out <- list(alike = t_of(alike), few = t_of(few), one = t_of(few[1, , drop = FALSE]))
    """
    theirs = in_r(rscript_path, tmp_path, code, alike=alike, few=few)
    for name, values in {"alike": alike, "few": few, "one": few[:1]}.items():
        same(ranked("limma", training(values, outcome)).scores, theirs[name])


def test_cox(leukaemia, rscript_path, tmp_path):
    _, gaps, sheet = leukaemia
    gaps, drawn = gaps[:40], np.sort(np.random.default_rng(1).integers(0, len(sheet), 70))
    assert sheet["months"].duplicated().sum() > 20
    code = """
        library(survival)
        z <- function(value, covariates) {
          rows <- cbind(sheet, value)[!is.na(value), ]
          covariates <- covariates[vapply(rows[covariates], function(each) length(unique(each)) > 1, NA)]
          fit <- function(terms, ...) {
            coxph(reformulate(terms, "Surv(months, event)"), rows, ties = "breslow", ...)
          }
          start <- c(coef(fit(c("1", covariates), eps = 1e-11)), 0)
          at <- fit(c(covariates, "value"), init = start, iter.max = 0)
          sqrt(at$score) * sign(sum(residuals(at) * rows$value))
        }
        out$alone <- apply(x, 1, z, character())
        out$adjusted <- apply(x, 1, z, c("sex", "age", "fusion"))
    """
    theirs = in_r(rscript_path, tmp_path, code, x=gaps[:, drawn], sheet=sheet.iloc[drawn])
    for name, covariates in {"alone": [], "adjusted": ["sex", "age", "fusion"]}.items():
        run = ranked("cox", training(gaps, outcome_of(sheet, "months"), drawn, sheet=sheet[covariates]))
        same(run.scores, theirs[name])


def test_ridge_cox(leukaemia, rscript_path, tmp_path):
    values, _, sheet = leukaemia
    train = training(values, outcome_of(sheet, "months"), np.arange(50))
    x, ks = train.with_held_out(np.arange(80), np.arange(50, len(sheet))), [1, 5, 80]
    code = """
        library(survival)
        out$risks <- sapply(c(1, 5, 80), function(k) {
          known <- x[1:50, 1:k, drop = FALSE]
          fit <- coxph(Surv(months, event) ~ ridge(known, theta = k, scale = FALSE), sheet, ties = "breslow")
          x[-(1:50), 1:k, drop = FALSE] %*% coef(fit)
        })
    """
    theirs = in_r(rscript_path, tmp_path, code, x=x.T, sheet=sheet[:50])["risks"]
    ours = classifiers.ridge_fits(x, train.outcome, ks, tolerance=1e-7).held_out.ravel()
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_lasso(leukaemia, rscript_path, tmp_path):
    values, _, sheet = leukaemia
    code = """
        w <- function(y, family, C) {
          fit <- glmnet::glmnet(t(x), y, family, lambda = 1 / (C * length(y)), thresh = 1e-16, maxit = 1e7)
          fit$beta[, 1] * sqrt(rowMeans((x - rowMeans(x))^2))
        }
        age <- sheet$age - mean(sheet$age)
        out$sex <- w(factor(sheet$sex), "binomial", 2)
        out$age <- w(age / sqrt(mean(age^2)), "gaussian", 0.3)
        out$months <- w(survival::Surv(sheet$months + 1, sheet$event), "cox", 0.25)
    """
    theirs = in_r(rscript_path, tmp_path, code, x=values, sheet=sheet)
    for name, C in {"sex": 2.0, "age": 0.3, "months": 0.25}.items():
        run = ranked("lasso", training(values, outcome_of(sheet, name)), C=C)
        assert sorted(run.rows) == np.flatnonzero(theirs[name]).tolist()
        assert np.nan_to_num(run.scores) == pytest.approx(theirs[name], abs=1e-4)


def test_tmm_log_cpm_and_limma_with_a_trend(rscript_path, tmp_path):
    tables = {"deep": read_counts(3000, 12), "thin": read_counts(3000, 12, 1, level=-1)}
    tables["deep"][:300, ::2] *= 6
    tables["unfiltered"] = np.vstack([tables["deep"][:1000], np.zeros((700, 12))])
    tables["sparse"] = read_counts(3000, 12, 2) * (np.random.default_rng(0).random((3000, 12)) < 0.15)
    tables["salmon"] = tables["deep"] * np.random.default_rng(0).uniform(0.9, 1.1, (3000, 12))
    tables["few"] = tables["deep"][:20]
    code = "".join(
        f"""
        libraries <- edgeR::calcNormFactors(edgeR::DGEList({name}))
        logs <- edgeR::cpm(libraries, log = TRUE)
        fit <- limma::eBayes(limma::lmFit(logs, cbind(1, rep(0:1, 6))), trend = TRUE)
        out${name} <- c(libraries$samples$norm.factors, fit$t[, 2], t(logs))
        """
        for name in tables
    )
    for name, found in in_r(rscript_path, tmp_path, code, **tables).items():
        counts, everyone = tables[name], np.arange(12)
        factors, t, logs = np.split(found, [12, 12 + len(counts)])
        libraries = Libraries(np.ascontiguousarray(counts.T))
        same(libraries.factors(everyone, libraries.scale(everyone)), factors)
        same(log_cpm(counts).ravel(), logs)
        run = ranked("limma", training(counts, Classes("y", list("ab" * 6)), counts=True))
        np.testing.assert_allclose(
            run.scores, np.where(counts.any(axis=1), t, np.nan), 1e-6, 1e-7, err_msg=name
        )


def test_a_pooled_reference_gives_edgers_factors(rscript_path, tmp_path):
    counts = read_counts(3000, 12)
    counts[:300, ::2] *= 6
    pooled = PooledCounts.of(counts[:, :9].T)
    code = """
        out$sizes <- apply(x, 2, function(sample) {
          factors <- edgeR::calcNormFactors(cbind(reference, sample), refColumn = 1)
          sum(sample) * factors[[2]] / factors[[1]]
        })
    """
    kept, prior = counts[pooled.features], 2 / counts[:, :9].sum(axis=0).mean()
    sizes = in_r(rscript_path, tmp_path, code, x=kept, reference=pooled.profile)["sizes"]
    same(pooled.ready(counts.T, pooled.features).T, np.log2((kept / sizes + prior) / (1 + 2 * prior) * 1e6))


def as_matrix(values, sheet, outcome, **more):
    features, samples = (
        [f"{letter}{at:04d}" for at in range(size)] for letter, size in zip("gs", values.shape, strict=True)
    )
    return LabelledMatrix(
        features, samples, values, outcome, Sheet.of(dict(sheet[["sex", "age"]].items())), **more
    )


def test_effects_on_all_samples_are_those_of_limma_and_coxph(leukaemia, rscript_path, tmp_path):
    values, gaps, sheet = leukaemia
    gaps = np.delete(gaps, 1, axis=0)
    code = """
        table <- function(x, formula) {
          fit <- limma::eBayes(limma::lmFit(x, model.matrix(formula, sheet)))
          limma::topTable(fit, ncol(fit), Inf, sort.by = "none", confint = TRUE)
        }
        out$lineage <- table(gaps, ~ sex + age + lineage)$logFC
        out$age <- as.matrix(table(gaps, ~ sex + age)[c("logFC", "CI.L", "CI.R", "P.Value")])
        out$cox <- apply(values[1:60, ], 1, function(x) {
          model <- survival::Surv(months, event) ~ sex + age + scale(x)
          fit <- survival::coxph(model, sheet, ties = "breslow", eps = 1e-11)
          c(coef(fit)[3], confint(fit)[3, ])
        })
    """
    theirs = in_r(rscript_path, tmp_path, code, values=values, gaps=gaps, sheet=sheet)
    both = {"covariates": ("age", "sex"), "strata": ("sex",)}
    same(
        on_all(as_matrix(gaps, sheet, outcome_of(sheet, "lineage")), **both).effects.effect, theirs["lineage"]
    )
    age = on_all(
        as_matrix(gaps, sheet, outcome_of(sheet, "age")), covariates=("sex",), strata=("sex",)
    ).effects
    *estimates, p_values = theirs["age"].reshape(4, -1)
    same([age.effect, age.ci_low, age.ci_high], estimates)
    is_alone = np.isnan(gaps).sum(axis=1) < 3  # The others are tested for detection too.
    same(age.p_value[is_alone], p_values[is_alone])
    cox = on_all(as_matrix(values[:60], sheet, outcome_of(sheet, "months")), "cox", **both).effects
    same(np.column_stack([cox.effect, cox.ci_low, cox.ci_high]).ravel(), theirs["cox"])


def test_counts_on_all_samples_are_filtered_and_fitted_as_by_edger_and_limma(rscript_path, tmp_path):
    counts = read_counts(800, 8)
    sheet = pd.DataFrame({"sex": list("FM" * 4), "age": np.arange(8.0), "class": list("aaabbbbb")})
    code = """
        y <- edgeR::calcNormFactors(edgeR::DGEList(counts))
        out$kept <- kept <- edgeR::filterByExpr(counts, group = sheet$class)
        fit <- limma::lmFit(edgeR::cpm(y, log = TRUE)[kept, ], model.matrix(~class, sheet))
        out$effects <- fit$coefficients[, 2]
        fit$coefficients[, 2] <- fit$coefficients[, 2] - shift[[1]]
        out$p <- limma::eBayes(fit, trend = TRUE)$p.value[, 2]
    """
    ours = on_all(as_matrix(counts, sheet, Classes("class", list(sheet["class"])), kind="counts")).effects
    theirs = in_r(
        rscript_path, tmp_path, code, counts=counts, sheet=sheet, shift=np.array([ours.meaning.shift])
    )
    kept = theirs["kept"] == 1
    assert 200 < kept.sum() < 700
    assert np.array_equal(~np.isnan(ours.p_value), kept)
    same(ours.effect[kept] + ours.meaning.shift, theirs["effects"])
    same(ours.p_value[kept], theirs["p"])
