library(testthat)
library(steadyrank)

if (sr_available()) test_check("steadyrank")
