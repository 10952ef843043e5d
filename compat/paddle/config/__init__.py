"""What a config calls, besides the layers: composite networks and settings."""
