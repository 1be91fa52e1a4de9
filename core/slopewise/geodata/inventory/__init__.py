"""Reading landslide inventories and tables of samples."""
