"""Each kind of file or object, to cells."""
