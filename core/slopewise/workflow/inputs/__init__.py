"""Uploading files and giving each a role: the steps of the Data page."""
