# Rscript jags.R MODEL.jags DATA.R WATCHED... prints the least effective draws per CPU second, warm-up included.
suppressMessages(library(rjags))
arguments <- commandArgs(TRUE)
given <- dget(arguments[2])
spent <- system.time({
  chains <- jags.model(arguments[1], given$data, given$start, n.chains = 4, n.adapt = 500, quiet = TRUE)
  update(chains, 500, progress.bar = "none")
  draws <- coda.samples(chains, arguments[-(1:2)], 5000, progress.bar = "none")
})
cat(min(effectiveSize(draws)) / sum(spent[1:2]), "\n")
