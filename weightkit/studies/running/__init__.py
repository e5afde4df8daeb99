"""Running a study's fits, and storing them so that it can resume."""
