#' A validated panel, and a model for the next patient
#'
#' Chooses a short list of features, measures how well it predicts on held-out samples, and locks a model.
#' What is not given comes from the stored signature, so repeating the call only fetches that. Where the
#' interval includes chance, nothing is locked unless `k` asks. See [sr_performance()] for the measures.
#'
#' The result also has the class `sr_signature`, for [predict()][predict.sr_signature] and `coef()`.
#' `sr_read_model()` gives the same from a model's file, with no store. A service makes the signature of a
#' built-in ranker itself.
#'
#' @template call-signature
#' @param model A `.json` file to write the locked model to, or for `sr_read_model()` to read it from.
#' @param ranker The R function that [sr_resample()] was given, if it was given one. It is needed unless the
#'   experiment's own runs serve.
#' @param jobs The number of processes that run `ranker`.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' sr_resample(con, "by-t", "golub", "t", runs = 10, jobs = 1)
#' file <- tempfile(fileext = ".json")
#' panel <- sr_signature(con, "by-t", model = file)
#' coef(panel)
#' predict(sr_read_model(file), sr_dataset_matrix(con, "golub")[, 1L])
sr_signature <- function(con, experiment, k = NULL, clinical = NULL, model = NULL, ranker = NULL,
                         jobs = NULL, as_of = NULL) {
  if (!is.null(model)) format_of(model, "json")
  asked <- list(experiment = experiment, k = k, clinical = clinical)
  which <- list(experiment = experiment, as_of = as_of)
  terms <- each_note_once({
    if (!is.null(as_of)) {
      refuse_given(c(asked[-1L], ranker = ranker), "no `as_of`")
      perform(con, "signature_terms", which)
    } else {
      if (!is.null(ranker)) signature_runs_in_r(con, asked, ranker, jobs)
      perform(con, "signature", asked)
    }
  })
  content <- if (nrow(terms) || !is.null(model)) perform(con, "model_file", which)
  if (!is.null(model)) write_whole(content, model)
  as_signature(terms, content, if (is_service(con)) con)
}

#' @rdname sr_signature
#' @export
sr_read_model <- function(model) {
  content <- read_bytes(file_uploads(model)[[1L]]$path)
  parsed <- tryCatch(model_in(content), error = function(cause) NULL)
  is_model <- is.list(parsed) && identical(parsed[["format"]], "steadyrank model")
  if (!is_model || !identical(parsed$version, 1L)) {
    fail("input", model, " is no locked model that this release reads.\nGive the file as it was written.")
  }
  terms <- parsed$terms
  names(terms)[names(terms) == "of_class"] <- "class"
  shown <- intersect(c("feature", "label", "weight", "centre", "scale", "frequency", "class"), names(terms))
  as_signature(terms[shown], content)
}

#' Score new samples with a locked model
#'
#' A sample gets the same answer alone as among others. Counts, intensities and relative values are
#' normalised by the sample's whole profile, so give all of it. A sample is refused if it lacks a feature of
#' the panel, or if over half of the panel lies beyond 5 SD of the training samples.
#'
#' `predict()` needs no store. It scores on this machine, unless the signature came from a service.
#'
#' @template call-predict
#' @param source An experiment, or a locked model's `.json` file.
#' @param x,newdata The values: a matrix, a Bioconductor object or a file, as for [sr_dataset_add()]; or one
#'   sample's, as a vector that is named by feature.
#' @param samples A sample sheet with the model's clinical columns. By default the object's own.
#' @param assay The assay of a `SummarizedExperiment` that has several, or the layer of an .h5ad file.
#' @inheritParams sr_dataset_add
#' @param object What [sr_signature()] or [sr_read_model()] gave.
#' @param ... For `predict()`, further arguments of `sr_predict()`, such as `samples`.
#' @export
#' @examplesIf sr_available()
#' con <- sr_example()
#' sr_resample(con, "by-t", "golub", "t", runs = 10, jobs = 1)
#' panel <- sr_signature(con, "by-t")
#' sr_predict(con, "by-t", sr_dataset_matrix(con, "golub")[, 1:3])
sr_predict <- function(con, source, x, samples = NULL, assay = NULL, as_of = NULL, id = NULL, sheet = NULL,
                       duplicates = NULL, columns = NULL) {
  check_string(source)
  is_file <- grepl("[.]json$|/", source, ignore.case = TRUE)
  new <- new_samples(x, samples, assay)
  options <- list(
    source = if (!is_file) source, layer = new$layer, as_of = as_of, id = id, sheet = sheet,
    duplicates = duplicates, columns = columns
  )
  perform(con, "predict", options, c(new$uploads, list(source = if (is_file) file_uploads(source))))
}

#' @rdname sr_predict
#' @export
predict.sr_signature <- function(object, newdata, ...) {
  file <- tempfile("model-", fileext = ".json")
  on.exit(unlink(file))
  writeBin(content_of(object), file)
  sr_predict(attr(object, "service") %||% connection(":memory:"), file, newdata, ...)
}

#' @describeIn sr_predict The intercept and the coefficients, on the scale of the normalised values as
#'   glmnet's are: a score is the intercept plus the sum of coefficient times value. More than two classes
#'   have a column each.
#' @export
coef.sr_signature <- function(object, ...) {
  model <- model_in(content_of(object))
  terms <- model$terms
  scores <- length(model$intercept)
  slopes <- matrix(terms$weight / terms$scale, ncol = scores)
  every <- rbind(model$intercept - colSums(slopes * terms$centre), slopes)
  dimnames(every) <- list(c("(Intercept)", terms$feature[seq_len(nrow(slopes))]), unique(terms[["of_class"]]))
  if (scores == 1L) every[, 1L] else every
}

as_signature <- function(terms, content, service = NULL) {
  structure(terms, model = content, service = service, class = c("sr_signature", "data.frame"))
}

content_of <- function(signature) {
  attr(signature, "model") %||%
    fail("input", "This holds no locked model.\nGive all that sr_signature() gave. If it is empty, give `k`.")
}

model_in <- function(content) {
  text <- rawToChar(content)
  Encoding(text) <- "UTF-8"
  jsonlite::parse_json(text, simplifyVector = TRUE)
}

new_samples <- function(x, samples, assay) {
  if (is.numeric(x) && is.null(dim(x))) x <- cbind(sample = x)
  parts <- dataset_parts(x, assay, NULL)
  samples <- uploads_of(samples %||% parts$sheet, "samples", plain_sheet)
  uploads <- list(matrix = uploads_of(parts$values, "x"), samples = samples)
  list(uploads = uploads, layer = if (is_string(x)) assay)
}

# The function ranks the signature's own splits, unless the experiment's runs serve or nothing has changed.
signature_runs_in_r <- function(con, asked, ranker, jobs) {
  experiment <- asked$experiment
  recipe <- recipe_of(suppressMessages(sr_recipe(con, experiment)))
  if (!identical(recipe[["origin"]], "r") || !is.function(ranker)) {
    fail(
      "conflict", "A signature must repeat the recipe of ", quoted(experiment), ".\n",
      "Give as `ranker` the R function that sr_resample() was given, and only if it was given one."
    )
  }
  splits <- training_sets(perform(con, "signature_splits", asked))
  if (length(splits)) {
    rank <- checked_ranking(con, experiment, recipe, ranker)
    made <- each_split(splits, rank, count_of(jobs %||% 1L, "jobs"))
    perform(con, "signature_runs", c(asked, reading_of(recipe)), list(file = ranking_uploads(made)))
  }
}
