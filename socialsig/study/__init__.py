"""A folder of results as one study: its design, tables and comparisons, its people's memory, and its methods."""
