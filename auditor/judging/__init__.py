"""Pure functions: a log to its cause, test outcomes to a verdict, cells to a diagnosis."""
