library(testthat)
library(steadyrank)

test_check("steadyrank")
