"""The records of DL4J's layers, one family a file, each with its lowering and its stored parameters."""
