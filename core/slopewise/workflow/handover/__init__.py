"""Taking a finished run elsewhere: its record, the study as one zip, and prediction on other ground."""
