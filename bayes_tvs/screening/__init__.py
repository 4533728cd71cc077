"""The share of aberrant examinees, inferred with the items, and the retest lists that follow."""
