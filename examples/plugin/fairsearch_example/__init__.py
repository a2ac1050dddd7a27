"""A method, a strategy and a scorer for fairsearch. Copy this package to start your own."""
