"""`scorer analyze`: measure the examples, store the result for the views, and report it."""
