"""Finding the datasets in a folder, and proposing a role for each."""
