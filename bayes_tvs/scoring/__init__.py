"""The likelihood ratio for aberrant responding, person fit, simulation and detection rates."""
