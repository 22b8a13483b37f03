# One named call. Gives a data.frame, or the bytes of a document.
#
# `uploads` names, for each of the call's places for files, a list of `upload()`s.
# A call that has no route does its work on this machine, even when the store is a service's.
perform <- function(con, name, options = list(), uploads = list()) {
  check_connection(con)
  options <- Filter(Negate(is.null), options)
  options <- Map(option_value, options, names(options))
  folder <- new_folder("call")
  on.exit(unlink(folder, recursive = TRUE))
  files <- upload_files(uploads, folder)
  ask <- if (is_service(con) && name %in% routed) ask_service else ask_worker
  reply <- ask(con, name, stats::setNames(options, as.character(names(options))), files, folder)
  for (note in unique(unlist(reply$notes))) say(note)
  if (!is.null(reply$error)) fail_as(reply$error, reply$message)
  reply$value
}

# Numbers go as the text that a shell would give, so that `run = 7` is a name too.
option_value <- function(x, name) {
  if (is_plain_list(x)) {
    return(lapply(x, option_value, name))
  }
  if (inherits(x, "Date")) x <- format(x)
  if (inherits(x, "POSIXt")) x <- format(as.POSIXct(x), "%Y-%m-%dT%H:%M:%OS6Z", tz = "UTC")
  if (!is.atomic(x) || anyNA(x)) {
    fail("usage", "`", name, "` cannot be ", if (is.atomic(x)) "NA" else quoted(class(x)[1L]), ".")
  }
  x <- as.vector(plain_vector(x))
  if (!is.numeric(x)) {
    return(x)
  }
  short <- sprintf("%.15g", x)
  ifelse(as.numeric(short) == x, short, sprintf("%.17g", x))
}

as_json <- function(x) {
  x <- rapply(list(x), as_utf8, "character", how = "replace")[[1L]]
  as.character(jsonlite::toJSON(x, auto_unbox = TRUE, null = "null"))
}

# In the C locale, which cluster jobs often have, enc2utf8() would turn UTF-8 into "<ce><b2>".
as_utf8 <- function(x) {
  if (length(x) && !l10n_info()$MBCS && !l10n_info()$`Latin-1`) {
    Encoding(x)[Encoding(x) == "unknown" & validUTF8(x)] <- "UTF-8"
  }
  enc2utf8(x)
}

# `name` is what messages call it.
upload <- function(name, value = NULL, path = NULL) list(name = name, value = value, path = path)

object_upload <- function(value, name = "R object") list(upload(name, value))

file_uploads <- function(paths) {
  if (!is.character(paths) || !length(paths) || anyNA(paths)) {
    fail("usage", "Give the names of one or more files. For an R object, use sr_add_run().")
  }
  if (any(dir.exists(paths))) {
    fail(
      "input", quoted(paths[dir.exists(paths)]), " is a folder.\n",
      "Give the files in it: list.files(folder, full.names = TRUE)"
    )
  }
  unread <- paths[file.access(paths, 4L) != 0L]
  if (length(unread)) fail("input", quoted(unread), " is not a file that can be read.")
  lapply(unname(paths), function(path) upload(path, path = absolute(path)))
}

# One string is a file's name. Anything else is the content itself.
uploads_of <- function(x, name = deparse(substitute(x)), unpack = function(x) plain(x, label)) {
  label <- sprintf("`%s`", name)
  if (is_string(x)) file_uploads(x) else if (!is.null(x)) object_upload(unpack(x), label)
}

upload_files <- function(uploads, folder) {
  slots <- rep(names(uploads), lengths(uploads))
  uploads <- do.call(c, unname(uploads))
  lapply(seq_along(uploads), function(i) {
    path <- uploads[[i]]$path
    if (is.null(path)) {
      path <- file.path(folder, sprintf("%d.rds", i))
      saveRDS(uploads[[i]]$value, path, compress = FALSE)
    }
    list(slot = slots[[i]], name = uploads[[i]]$name, path = path)
  })
}

read_bytes <- function(path) readBin(path, "raw", file.size(path))
