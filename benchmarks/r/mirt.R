# Rscript mirt.R ANSWERS.csv prints the CPU seconds of a 3PL fit with standard errors, then those of person fit.
# The priors on the slopes and on guessing are calibrate's.
suppressMessages(library(mirt))
answers <- read.csv(commandArgs(TRUE)[1])
items <- paste0("1-", ncol(answers))
model <- sprintf("F = %1$s\nPRIOR = (%1$s, a1, norm, 1, 1.5), (%1$s, g, norm, -1.386, 0.5)", items)
cpu <- function(work) sum(system.time(work)[1:2])
fitting <- cpu(fit <- mirt(answers, mirt.model(model), "3PL", SE = TRUE, verbose = FALSE))
cat(fitting, cpu(personfit(fit)), "\n")
