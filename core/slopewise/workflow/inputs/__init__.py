"""Uploading files and giving each a role: the steps of the Data page.

editing                      the page's actions, which call the modules below; start here
uploads, batches             storing uploaded files, and where in the study's folder they go
draft, draft_edits, unsaved  the draft of the files' roles, its edits, and what saving it would change
replacements                 replacing a file that is in use
factor_columns, drawn_area   choosing a table's factors, and a mapped area that the user draws
"""
