"""The forms for GPUs and TPUs."""
