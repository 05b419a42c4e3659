"""What a chosen policy will do on new rows, found by making the choice again on folds."""
