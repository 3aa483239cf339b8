"""The early-warning service: records in, a nightly list out."""
