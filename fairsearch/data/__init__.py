"""What a table's columns mean: labels, predictions, groups and splits."""
