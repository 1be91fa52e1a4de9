"""The hand-over: the report, the print map and the exports."""
