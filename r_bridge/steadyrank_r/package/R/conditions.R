#' Errors and notes
#'
#' Every error is a condition of class `steadyrank_error`, and of one or two of the classes below.
#' What a call says about its result is a [message()] of class `steadyrank_note`, and a report of
#' its progress is one of class `steadyrank_progress`.
#'
#' * `steadyrank_usage_error`: an argument has a value that it cannot take.
#' * `steadyrank_input_error`: an object or file has no safe reading.
#' * `steadyrank_limit_error`: an input error for input that is past a stated limit.
#' * `steadyrank_not_found_error`: nothing in the store has that name.
#' * `steadyrank_conflict_error`: the store holds something else under that name.
#' * `steadyrank_store_error`: the store or service cannot be reached, read or written.
#' * `steadyrank_access_error`: the service did not accept the token.
#' * `steadyrank_setup_error`: a program or package is missing. The message says how to install it.
#'
#' @name steadyrank-conditions
#' @examplesIf sr_available()
#' con <- sr_example()
#' tryCatch(sr_stability(con, "golbu"), steadyrank_not_found_error = conditionMessage)
NULL

# `kind` is as in "not_found", or NULL for a failure of no known kind.
fail <- function(kind, ...) {
  kinds <- c(kind, if (identical(kind, "limit")) "input")
  classes <- c(sprintf("steadyrank_%s_error", kinds), "steadyrank_error")
  stop(errorCondition(paste0(...), class = classes, call = NULL))
}

# Raises an error that the store sent, whose `type` is as in "NotFoundError".
fail_as <- function(type, text) {
  kind <- tolower(gsub("(?<=.)([A-Z])", "_\\1", sub("Error$", "", type), perl = TRUE))
  fail(if (kind != "steadyrank") kind, text)
}

say <- function(text, class = "steadyrank_note") {
  said <- simpleMessage(paste0(text, "\n"))
  message(structure(said, class = c(class, class(said))))
}

quoted <- function(names, most = 5L) {
  shown <- toString(encodeString(as.character(utils::head(names, most)), quote = "\""))
  if (length(names) > most) paste(shown, "and", length(names) - most, "more") else shown
}

is_string <- function(x) is.character(x) && length(x) == 1L && !is.na(x)

check_string <- function(x, name = deparse(substitute(x))) {
  if (!is_string(x) || !nzchar(x)) fail("usage", "`", name, "` takes one string.")
}

`%||%` <- function(x, otherwise) if (is.null(x)) otherwise else x
