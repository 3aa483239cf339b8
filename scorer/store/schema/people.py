"""The people who have been given a role, and their sign-ins."""
