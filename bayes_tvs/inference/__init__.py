"""The one place that samples, approximates and diagnoses."""
