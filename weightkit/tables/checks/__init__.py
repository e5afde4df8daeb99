"""Reading first labels and their checks, as people type them."""
