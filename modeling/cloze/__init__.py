"""Story Cloze: scorers of endings, and the negatives (wrong endings) that they train on.

Shapes: B stories, L context sentences, E endings, D a vector's width, H a state's width.
Contexts are padded on the left, so every story's last sentence stands next to its endings.
"""
