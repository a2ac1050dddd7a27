"""What every method, strategy and scorer must do, as test suites that a plug-in can run on its own classes."""
