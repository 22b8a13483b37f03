#' Store a module set
#'
#' Modules are groups of features that may stand in for one another, such as pathways or clusters of
#' correlated genes. `sr_add_modules()` is another name for this function.
#'
#' @inheritParams sr_connect
#' @param name The module set's name.
#' @param modules A `GeneSetCollection`, a named list of feature names, a vector of modules named by
#'   feature (WGCNA's colours), a table of feature and module, or a file such as a GMT.
#' @param replace Replace a module set that has the same name and other content.
#' @param costs What a change of rank inside each module costs, from 0 (the default) to 1: numbers
#'   named by module, a table of module and cost, or a file.
#' @inherit sr_modules_correlate return
#' @export
#' @examplesIf sr_available()
#' con <- sr_connect()
#' sr_modules_add(con, "pathways", list(granule = c("MPO", "ELANE"), cystatin = c("CST3", "CSTA")))
#' sr_modules_show(con, "pathways")
sr_modules_add <- function(con, name, modules, replace = FALSE, costs = NULL) {
  uploads <- list(file = uploads_of(modules, unpack = plain_modules), costs = uploads_of(costs))
  invisible(perform(con, "modules_add", list(name = name, replace = replace), uploads))
}

#' @rdname sr_modules_add
#' @export
sr_add_modules <- sr_modules_add
