"""Names, table headings and charts, as the pages and the report both show them."""
