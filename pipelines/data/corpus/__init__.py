"""Running text, tokenised and cached, split, and encoded as pairs of sentences."""
