# The Python process that opens local stores. R sends it the folder of each call, and it answers
# with lines of JSON: that it has started, any progress, and the reply.

how_to_install <- paste(
  "Install it, with Python 3.11 or later, from steadyrank's source folder:",
  "  python3 -m pip install \".[r]\" && steadyrank r install",
  "If another Python has it already, name that one in STEADYRANK_PYTHON.",
  sep = "\n"
)

# The worker's own R only makes data.frames, so it needs no packages and no start-up files.
bare_r <- c(R_DEFAULT_PACKAGES = "utils", R_PROFILE_USER = "-", R_TESTS = "")

.onUnload <- function(libpath) stop_worker() # nolint: object_name_linter.

ask_worker <- function(con, name, options, files, folder) {
  request <- list(
    connection = con$id, target = con$target, token = token_of(con),
    call = name, options = options, files = files
  )
  writeLines(as_json(request), file.path(folder, "request.json"), useBytes = TRUE)
  # After an interrupt the worker is still at work, and its reply would pass for the next call's.
  reply <- NULL
  on.exit(if (is.null(reply)) stop_worker())
  if (!hand_over(folder)) {
    start_worker()
    hand_over(folder)
  }
  while (!is.null((line <- next_line())$progress)) say(line$progress, "steadyrank_progress")
  if (is.null(line)) {
    fail(
      NULL, "The worker stopped during the call, perhaps for want of memory. ",
      "The store is unharmed, and the call can be repeated.", worker_log()
    )
  }
  reply <- line
  if (!is.null(reply$result)) {
    read <- if (reply$result == "table") readRDS else read_bytes
    reply$value <- read(file.path(folder, reply$result))
  }
  reply
}

# Whether a living worker has taken the call. If not, nothing has been done.
hand_over <- function(folder) {
  process <- own_worker()$process
  if (is.null(process) || !process$is_alive()) {
    return(FALSE)
  }
  try(process$write_input(charToRaw(paste0(as_json(folder), "\n"))), silent = TRUE)
  !is.null(next_line())
}

# A forked R inherits its parent's worker, which it must leave alone.
own_worker <- function() if (identical(session$worker$owner, Sys.getpid())) session$worker

# NULL once the worker has ended, or the seconds have passed.
next_line <- function(seconds = Inf) {
  process <- own_worker()$process
  end <- Sys.time() + seconds
  while (process$is_incomplete_output() && Sys.time() < end) {
    line <- process$read_output_lines(1L)
    if (length(line)) {
      return(jsonlite::parse_json(line))
    }
    process$poll_io(200L)
  }
  NULL
}

start_worker <- function() {
  stop_worker()
  python <- find_python()
  # processx takes over the signal by which mclapply() learns that a child has ended. It passes
  # the signal on only if this variable is set when it is loaded.
  if (!isNamespaceLoaded("processx")) {
    Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")
    loadNamespace("processx")
  }
  folder <- new_folder("worker")
  # The rankers voom, edger and deseq2 take their packages from where this session does.
  libraries <- paste(.libPaths(), collapse = .Platform$path.sep)
  variables <- c(
    TMPDIR = folder, R_HOME = R.home(), R_LIBS = libraries, LD_LIBRARY_PATH = library_path(), bare_r
  )
  # processx draws a random name for the process.
  process <- keeping_seed(processx::process$new(
    python, c("-P", "-m", "steadyrank_r.worker", folder, Sys.getpid()),
    stdin = "|", stdout = "|", stderr = file.path(folder, "log"), encoding = "UTF-8",
    env = c("current", variables), windows_hide_window = TRUE
  ))
  session$worker <- list2env(list(process = process, folder = folder, owner = Sys.getpid()))
  # R runs the newest finalizer first, so this one must come after those that close the pipes.
  reg.finalizer(session$worker, stop_if_current, onexit = TRUE)
  greeting <- next_line()
  if (is.null(greeting)) {
    fail("setup", python, " cannot run steadyrank.", worker_log(), "\n", how_to_install)
  }
  if (!is.null(greeting$error)) fail_as(greeting$error, greeting$message)
  own <- unname(getNamespaceVersion("steadyrank"))
  if (greeting$version != own) {
    fail(
      "setup", "The R package is version ", own, ", but ", python, " has steadyrank ",
      greeting$version, ". Update the R package:\n  ", shQuote(python), " -m steadyrank r install"
    )
  }
  session$worker$is_ready <- TRUE
}

stop_worker <- function() {
  worker <- own_worker()
  if (!is.null(worker)) {
    on.exit({
      worker$process$kill()
      unlink(worker$folder, recursive = TRUE)
      session$worker <- NULL
    })
    if (worker$process$is_alive()) worker$process$interrupt()
    while (!is.null(next_line(seconds = 3))) next
  }
}

stop_if_current <- function(worker) if (identical(worker, session$worker)) stop_worker()

# R's start-up script puts the system's folders first in LD_LIBRARY_PATH, which makes a Python from
# pyenv or conda load the system's libpython instead of its own.
library_path <- function() {
  folders <- function(path) unlist(strsplit(path, ":", fixed = TRUE))
  script <- file.path(R.home("etc"), "ldpaths")
  added <- if (file.exists(script)) {
    asking <- paste("unset LD_LIBRARY_PATH; .", shQuote(script), "; echo \"$LD_LIBRARY_PATH\"")
    setdiff(folders(system(asking, intern = TRUE)), R.home("lib"))
  }
  paste(setdiff(folders(Sys.getenv("LD_LIBRARY_PATH")), added), collapse = ":")
}

find_python <- function() {
  record <- system.file("python", package = "steadyrank")
  installer <- if (nzchar(record)) readLines(record, encoding = "UTF-8")
  wanted <- Filter(nzchar, c(Sys.getenv("STEADYRANK_PYTHON"), installer, "python3"))[[1L]]
  found <- Sys.which(path.expand(wanted))
  if (!nzchar(found)) {
    fail(
      "setup", "This call needs the Python package steadyrank, but there is no program ",
      quoted(wanted), ".\n", how_to_install
    )
  }
  absolute(unname(found))
}

worker_log <- function() {
  log <- file.path(own_worker()$folder, "log")
  lines <- if (file.exists(log)) utils::tail(readLines(log, warn = FALSE), 3L)
  paste(sprintf("\n  %s", lines), collapse = "")
}
