"""What a benchmark gives away, and when its fixes were made. Nothing here runs a case's code."""
