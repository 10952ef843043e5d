"""What everything else is made of: static values, signals, the layer contract and the arithmetic."""
