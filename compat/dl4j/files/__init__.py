"""DL4J's saved models: loading and saving."""
