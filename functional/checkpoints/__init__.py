"""Models on disk: JSON for what describes them, an Orbax tree for their numbers, and never a pickle."""
