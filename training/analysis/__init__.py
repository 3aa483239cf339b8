"""What the columns say about each other and about the outcome: associations, components and importance."""
