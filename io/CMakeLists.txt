# Filled in with the first file format.
