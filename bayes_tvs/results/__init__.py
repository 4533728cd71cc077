"""What every result offers: records, options, errors and the saved format."""
