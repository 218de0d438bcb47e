"""What a project declares for its tests, and the locks made from it."""
