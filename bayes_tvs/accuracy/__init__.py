"""A test's accuracy as a joint posterior over FPR and TPR, and all that follows from it."""
