"""One module for each operation: its request, its reply and the function between them."""
