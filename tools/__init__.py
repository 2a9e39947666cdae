"""Scripts that set up, demonstrate and check the project."""
