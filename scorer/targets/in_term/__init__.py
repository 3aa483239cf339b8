"""What is known of a student on a day during the term: their activity, coursework and courses."""
