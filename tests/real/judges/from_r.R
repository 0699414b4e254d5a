# Starts a judge as RStudio does, with Python embedded in an R that is already running: CONDA PREFIX JUDGE
library(reticulate)
given <- setNames(commandArgs(TRUE), c("conda", "prefix", "judge"))
use_condaenv(given[["prefix"]], conda = given[["conda"]], required = TRUE)
source_python(given[["judge"]], envir = NULL)
