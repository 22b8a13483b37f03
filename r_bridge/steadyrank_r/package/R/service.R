# Calls to a service, over HTTP.

ask_service <- function(con, name, options, files, folder) {
  url <- paste0(sub("/+$", "", con$target), "/api/calls/", name)
  handle <- request_handle(token_of(con), options, files)
  # A proxy from the environment would see the token of a request that is not encrypted.
  if (startsWith(tolower(url), "http:")) curl::handle_setopt(handle, noproxy = "*")
  seconds <- if (any(c(name, paste(name, names(options))) %in% sent_once)) 0 else retry_seconds()
  response <- fetch(url, handle)
  unreached <- function() paste0("No steadyrank service answers at ", con$target, ": ", cause_of(response))
  if (is_passing(response) && seconds > 0) {
    say(paste(unreached(), "Trying again for", seconds, "seconds."), "steadyrank_progress")
  }
  end <- Sys.time() + seconds
  while (is_passing(response) && Sys.time() < end) {
    Sys.sleep(1)
    response <- fetch(url, handle)
  }
  distrust <- if (inherits(response, "error") && !is_passing(response)) {
    "\nCheck that it speaks https. For a lab's own certificate authority, set SSL_CERT_FILE."
  }
  parsed_reply(response) %||% fail("store", unreached(), distrust)
}

retry_seconds <- function() {
  given <- Sys.getenv("STEADYRANK_RETRY_SECONDS")
  if (!grepl("^[0-9]*$", given)) {
    fail("usage", "STEADYRANK_RETRY_SECONDS takes a whole number, not ", quoted(given), ".")
  }
  if (nzchar(given)) as.numeric(given) else 120
}

# A response, or curl's error.
fetch <- function(url, handle) {
  tryCatch(curl::curl_fetch_memory(url, handle), error = function(error) {
    # Some versions of curl turn Ctrl-C into this error.
    if (grepl("aborted by an application callback|Callback aborted", conditionMessage(error))) {
      signalCondition(structure(list(), class = c("interrupt", "condition")))
      invokeRestart("abort")
    }
    error
  })
}

# Whether it may be only that the service is being restarted.
is_passing <- function(response) {
  if (inherits(response, "error")) {
    !grepl("certificate|SSL routines", conditionMessage(response))
  } else {
    response$status_code %in% 502:504
  }
}

cause_of <- function(response) {
  if (inherits(response, "error")) {
    return(paste0(conditionMessage(response), "."))
  }
  moved <- curl::parse_headers_list(response$headers)$location
  paste0("HTTP status ", response$status_code, if (!is.null(moved)) paste(", moved to", moved), ".")
}

request_handle <- function(token, options, files) {
  if (grepl("[^!-~]", token)) fail("access", "The token holds a character that no token has.")
  boundary <- paste0("steadyrank", basename(tempfile("")), basename(tempfile("")))
  body <- form_body(boundary, options, files)
  handle <- curl::new_handle(
    postfields = body, postfieldsize_large = length(body), connecttimeout = 10L,
    # A redirect would take the token elsewhere, and forked copies of R must not share a socket.
    followlocation = FALSE, fresh_connect = TRUE, forbid_reuse = TRUE
  )
  # Python's client takes a lab's own certificate authority from here too.
  authorities <- Sys.getenv("SSL_CERT_FILE")
  if (nzchar(authorities)) curl::handle_setopt(handle, cainfo = path.expand(authorities))
  headers <- list(
    `Content-Type` = paste0("multipart/form-data; boundary=", boundary), `Steadyrank-Interface` = "r"
  )
  if (nzchar(token)) headers$Authorization <- paste("Bearer", token)
  curl::handle_setheaders(handle, .list = headers)
}

# curl's own forms send only the last part of a file's resolved path, but a run is named after the
# path as the user gave it.
form_body <- function(boundary, options, files) {
  part <- function(names, content) {
    head <- sprintf("--%s\r\nContent-Disposition: form-data; %s\r\n\r\n", boundary, names)
    list(charToRaw(enc2utf8(head)), content, charToRaw("\r\n"))
  }
  parts <- lapply(files, function(file) {
    name <- gsub("([\"\\\\])", "\\\\\\1", gsub("[\r\n]", " ", as_utf8(file$name)))
    part(sprintf("name=\"%s\"; filename=\"%s\"", file$slot, name), read_bytes(file$path))
  })
  first <- part("name=\"options\"", charToRaw(as_json(options)))
  unlist(list(first, parts, charToRaw(sprintf("--%s--\r\n", boundary))))
}

# NULL for an answer that is not a service's.
parsed_reply <- function(response) {
  text <- tryCatch(rawToChar(response[["content"]]), error = function(error) "")
  Encoding(text) <- "UTF-8"
  reply <- tryCatch(jsonlite::parse_json(text), error = function(error) NULL)
  if (!is.list(reply)) {
    NULL
  } else if (!is.null(reply[["columns"]])) {
    list(value = table_of(reply$columns), notes = reply$notes)
  } else if (!is.null(reply[["file"]])) {
    list(value = jsonlite::base64_dec(reply$file$content), notes = reply$notes)
  } else if (is_string(reply[["error"]]) && is_string(reply[["message"]])) {
    reply
  }
}

table_of <- function(columns) {
  values <- lapply(columns, function(column) column_of(column$values, column$type))
  structure(
    values,
    names = vapply(columns, `[[`, "", "name"), class = "data.frame",
    row.names = .set_row_names(length(values[[1L]]))
  )
}

column_of <- function(values, type) {
  values[lengths(values) == 0L] <- NA
  switch(type,
    text = as.character(unlist(values)),
    flag = as.logical(unlist(values)),
    # One by one, since "Inf" among them would turn every number into text of 15 digits.
    number = vapply(values, as.numeric, 0),
    integer = {
      whole <- as.numeric(unlist(values))
      if (any(abs(whole) > .Machine$integer.max, na.rm = TRUE)) whole else as.integer(whole)
    },
    time = as.POSIXct(as.character(unlist(values)), "UTC", format = "%Y-%m-%dT%H:%M:%OSZ")
  )
}
