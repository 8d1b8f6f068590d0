"""One writer for each tool, and what they share."""
