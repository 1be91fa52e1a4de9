"""Files on disk: atomic writes, scratch folders, the cache, and the guard on output folders."""
