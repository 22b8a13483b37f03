test_that("a result is identical to a data.frame typed in R", {
  expect_identical(
    stored(c(`NA` = Inf, `007` = -0.1, `TRUE` = NA, `a "b"\\` = 1 / 3), best = "abs"),
    data.frame(
      run = "one", feature = c("NA", "a \"b\"\\", "007", "TRUE"), rank = c(1:3, NA),
      score = c(Inf, 1 / 3, -0.1, NA), direction = c(1L, 1L, -1L, NA)
    )
  )
})

test_that("an empty table keeps its column types", {
  expect_identical(
    stored(character()),
    data.frame(
      run = character(), feature = character(), rank = integer(), score = numeric(),
      direction = integer()
    )
  )
})

test_that("text in any encoding comes back the same", {
  names <- c("IL-1\u03b2", iconv("caf\u00e9", "UTF-8", "latin1"), "\U0001f9ec")
  expect_identical(stored(names)$feature, enc2utf8(names))
})

test_that("times are POSIXct, flags logical, and metadata text", {
  for (con in stores) {
    experiment <- new_name()
    meta <- list(seed = 1e5, day = as.Date("2024-02-29"), alpha = 0.1)
    suppressMessages(sr_add_run(con, experiment, c("a", "b"), run = 7, meta = meta))
    runs <- sr_runs(con, experiment)
    expect_identical(attributes(runs$added), attributes(.POSIXct(0, "UTC")))
    expect_lt(abs(as.numeric(runs$added) - as.numeric(Sys.time())), 600)
    expect_identical(
      runs[c("run", "excluded", "reason", "seed", "day", "alpha")],
      data.frame(
        run = "7", excluded = FALSE, reason = NA_character_, seed = "100000", day = "2024-02-29",
        alpha = "0.1"
      )
    )
  }
})

test_that("the Canberra distance is that of its definition, before and after an exclusion", {
  lists <- withr::with_seed(2L, replicate(5L, sample(rownames(made_up$values)), simplify = FALSE))
  by_definition <- function(lists, k) {
    ranks <- sapply(lists, function(list) pmin(match(sort(list), list), k + 1))
    mean(dist(t(ranks), "canberra"))
  }
  found <- on_both(function(con) {
    sr_add_runs(con, "definition", lists)
    whole <- sr_stability(con, "definition", k = c(5, 60))
    sr_exclude(con, "definition", c("run-002", "run-004"), reason = "odd")
    fewer <- sr_stability(con, "definition", k = 5)
    sr_restore(con, "definition", c("run-002", "run-004"))
    c(whole$canberra, fewer$canberra)
  })
  expected <- c(by_definition(lists, 5), by_definition(lists, 60), by_definition(lists[c(1, 3, 5)], 5))
  expect_equal(found, expected)
})

test_that("every kind of result is the same on every store", {
  results <- on_both(function(con) {
    sr_dataset_add(con, "every", made_up$values, made_up$class)
    scores <- lapply(1:6, function(i) rowMeans(made_up$values[, -c(1:6, 6 + i)]))
    samples <- lapply(1:6, function(i) colnames(made_up$values)[-c(i, 6 + i)])
    sr_add_runs(con, "every", scores, best = "abs", samples = samples)
    sr_configure(con, "every", dataset = "every", universe = rownames(made_up$values))
    sr_modules_correlate(con, "every", "every", threshold = 0.7)
    sr_assess(con, "every")
    list(
      sr_stability(con, "every", k = "all", modules = "every"),
      sr_consensus(con, "every", k = 10, method = "rra"), sr_agreement(con, "every", k = 10),
      sr_distances(con, "every"), sr_outliers(con, "every"), sr_convergence(con, "every"),
      sr_extreme(con, "every", experiment = "every"), sr_modules_show(con, "every"),
      sr_accuracy(con, "every"), sr_samples(con, "every", k = 10), sr_power(con, 10, c(5, 20))
    )
  })
  for (result in results) expect_gt(nrow(result), 1L)
})

test_that("settings can be set, cleared and renamed, and an experiment deleted", {
  rows <- on_both(function(con) {
    sr_create(con, "settings")
    rbind(
      sr_configure(con, "settings", universe = 1e5, description = "two\nlines"),
      sr_configure(con, "settings", universe = "", rename = "a b?#%"),
      sr_delete(con, "a b?#%")
    )[c("experiment", "universe", "description")]
  })
  expect_identical(rows$universe, c(100000L, NA, NA))
  expect_identical(rows$description[[3L]], "two\nlines")
  for (con in stores) {
    expect_error(sr_runs(con, "a b?#%"), "no experiment", class = "steadyrank_not_found_error")
  }
})

test_that("an error has a documented class, however narrow its cause", {
  for (con in stores) {
    sr_add_run(con, "unplotted", c("a", "b"), run = "one")
    expect_error(sr_feature(con, "no-such-gene"), "No experiment has", class = "steadyrank_not_found_error")
    expect_error(sr_plot(con, "unplotted", kind = "selection"), class = "steadyrank_input_error")
    sr_delete(con, "unplotted")
  }
})

test_that("errors are classed conditions, and notes are messages", {
  on_both(function(con) sr_add_run(con, "golub", c("a", "b"), run = "one"))
  expect_refused(function(con) sr_runs(con, "golbu"), "not_found", "Closest: \"golub\"")
  expect_refused(function(con) sr_stability(con, "golub", k = 0), "usage", "`k` takes")
  expect_refused(function(con) sr_stability(con, "golub", k = NA), "usage", "`k` cannot be NA")
  expect_refused(function(con) sr_add_run(con, "golub", "b", run = "one"), "conflict", "replace")
  expect_refused(function(con) sr_add_run(con, "golub", c("a", "a"), run = "x"), "input", "twice")
  expect_refused(function(con) sr_add_run(con, "golub", "a", "x", bets = "low"), "usage", "bets")
  expect_refused(function(con) sr_runs("golub", "golub"), "usage", "sr_connect")
  for (con in stores) {
    expect_message(sr_add_run(con, "golub", c("a", "b"), "one"), "one: ranked by", class = "steadyrank_note")
  }
})

test_that("plots and reports are shown or saved", {
  folder <- withr::local_tempdir()
  starts <- on_both(function(con) {
    sr_add_runs(con, "drawn", list(letters, rev(letters), c(letters[-1L], "a")))
    files <- c(
      sr_plot(con, "drawn", file = file.path(folder, "a.PDF")),
      sr_plot(con, "drawn", "consensus", file.path(folder, "a.png"), k = 5),
      sr_report(con, "drawn", file.path(folder, "a.html"), k = 5)
    )
    vapply(files, function(file) rawToChar(readBin(file, "raw", 4L)[-1L]), "", USE.NAMES = FALSE)
  })
  expect_identical(tolower(starts), c("pdf", "png", "!do"))
  expect_setequal(dir(folder, all.files = TRUE, no.. = TRUE), c("a.PDF", "a.png", "a.html"))
  withr::with_pdf(NULL, {
    suppressMessages(sr_plot(stores$local, "drawn"))
    expect_match(grid::getNames(), "rastergrob")
  })
  expect_refused(function(con) sr_plot(con, "drawn", file = "a.jpg"), "usage", "End the name")
})
