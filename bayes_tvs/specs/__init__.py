"""TOML specs: several analyses, written down once and run together."""
