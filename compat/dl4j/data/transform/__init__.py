"""DataVec's schemas and transform processes. Each step is a record, and is exported by being declared."""
