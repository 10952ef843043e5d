"""What layers are configured with: activations, losses, updaters, schedules, initial weights and noise."""
