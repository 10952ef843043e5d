"""What a config calls, besides the layers: attributes, settings, and the draft that they all write to."""
