"""Skip-thought models (Kiros et al. 2015): encoders that learn from neighbouring sentences."""
