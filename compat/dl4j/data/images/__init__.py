"""DataVec's image loader and transforms. Pixels are ``[height, width, channels]``, blue first, as OpenCV has them."""
