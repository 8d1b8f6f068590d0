"""What is known about runs: their journals, their stores, their events and their graphs."""
