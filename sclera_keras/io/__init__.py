"""Reading and writing files: pixels, tables and arrays, one at a time or in batches."""
