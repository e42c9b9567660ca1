"""Files in and out: finding the table in a file, reading its cells, and writing results."""
