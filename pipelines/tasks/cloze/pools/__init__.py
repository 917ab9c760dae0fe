"""Pools of negatives (wrong endings), which preprocessing writes for the samplers."""
