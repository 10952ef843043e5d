"""DL4J's text classes: tokenisers, word vectors, the sentence iterator and the vectorisers."""
