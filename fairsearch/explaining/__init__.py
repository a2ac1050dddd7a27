"""Where a gap comes from: the cell that makes it, and the words that mark its errors."""
