"""How a DL4J class is declared, and the builders, JSON and releases that follow from the declaration."""
