#' @details
#' Start with [sr_connect()], store rankings with [sr_add_run()] or make them with [sr_resample()],
#' and ask for [sr_stability()], [sr_consensus()] or [sr_report()]. [sr_example()] has data to try
#' them on, and [steadyrank-conditions] lists the errors.
#'
#' @references Jurman et al. (2008). Algebraic stability indicators for ranked lists in molecular
#'   profiling. Bioinformatics 24, 258-264.
#' @keywords internal
#' @importFrom stats coef predict
"_PACKAGE"
