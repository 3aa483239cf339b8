"""What registrars and advisers read and record."""
