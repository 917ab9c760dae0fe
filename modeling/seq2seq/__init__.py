"""The LSTM encoder-decoder that predicts a next sentence or its events.

Shapes: B sequences, N real tokens in them, S source positions, H a state's width, V words.
"""
