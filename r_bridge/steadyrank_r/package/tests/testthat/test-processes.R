worker_pid <- function() session$worker$process$get_pid()

test_that("runs can be added from forks and from clusters", {
  skip_on_os("windows")
  skip_if_not_installed("BiocParallel")
  cluster <- parallel::makePSOCKcluster(2L)
  withr::defer(parallel::stopCluster(cluster))
  add <- function(run, con) {
    suppressMessages(steadyrank::sr_add_run(con, "parallel", c(run, "z"), run))$run
  }
  environment(add) <- globalenv()
  runs <- as.list(letters[1:12])
  ranks <- on_both(function(con) {
    sr_experiments(con)
    parent <- worker_pid()
    added <- c(
      parallel::mclapply(runs[1:4], add, con, mc.cores = 2L),
      parallel::parLapply(cluster, runs[5:8], add, con),
      BiocParallel::bplapply(runs[9:12], add, con, BPPARAM = BiocParallel::MulticoreParam(2L))
    )
    expect_identical(added, runs)
    expect_identical(worker_pid(), parent)
    sr_ranks(con, "parallel")
  })
  expect_identical(ranks$feature[ranks$rank == 1L], letters[1:12])
})

test_that("a dead worker is replaced, and the random seed is left alone", {
  withr::local_seed(4L)
  seed <- .Random.seed
  before <- sr_experiments(stores$local)
  dead <- worker_pid()
  tools::pskill(dead, tools::SIGKILL)
  expect_identical(sr_experiments(stores$local), before)
  expect_false(worker_pid() == dead)
  on_both(function(con) sr_add_run(con, "seed", "a", "one"))
  expect_identical(.Random.seed, seed)
})

test_that("a store is found again from another working directory", {
  folder <- withr::local_tempdir()
  con <- withr::with_dir(folder, sr_connect("sqlite:///kept.db"))
  expect_error(sr_experiments(con), class = "steadyrank_error")
  sr_create(con, "kept")
  expect_identical(sr_experiments(sr_connect(file.path(folder, "kept.db")))$experiment, "kept")
})

test_that("a connection shows no secret", {
  con <- connection("postgresql://me:secret@db.example.org/lab?password=secret")
  con$token <- "secret"
  expect_output(print(con), "^<steadyrank connection to postgresql://db.example.org/lab>$")
})
