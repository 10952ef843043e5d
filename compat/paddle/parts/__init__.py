"""What layers are lowered with: activations, costs, optimisers, and the graph under construction."""
