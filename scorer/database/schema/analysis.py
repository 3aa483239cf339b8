"""What `scorer analyze` finds."""
