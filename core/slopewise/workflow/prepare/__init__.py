"""From the files of a study to its layers, mapping units, samples and folds."""
