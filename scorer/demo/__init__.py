"""What `scorer demo` runs on: a simulated college, or a public data set."""
