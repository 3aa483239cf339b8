"""An institution's records: drafting a config for them, loading them, and reading one snapshot."""
