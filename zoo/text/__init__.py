"""From text to the arrays that the zoo's models read, and back."""
