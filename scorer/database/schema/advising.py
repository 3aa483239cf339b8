"""What advisers record, and who has been erased."""
