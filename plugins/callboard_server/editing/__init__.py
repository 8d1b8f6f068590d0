"""Creating, changing and deleting agents, in their own files or in the overlay."""
