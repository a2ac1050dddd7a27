"""Users' tables, from any file or frame, as columns of cells."""
