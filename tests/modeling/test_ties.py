import torch

from modeling.cloze.ties import item_credit, tie_equal_endings


def test_endings_with_the_top_logit_share_the_credit():
    logits = torch.tensor([[2.0, 1.0, 0.0], [2.0, 2.0, 0.0], [2.0, 2.0, 0.0]])
    assert item_credit(logits, torch.tensor([0, 1, 2])).tolist() == [1, 0.5, 0]


def test_a_repeated_ending_gets_the_logit_of_its_first_occurrence():
    logits, endings = torch.tensor([[1.0, 2.0, 1.25]]), torch.tensor([[7, 8, 7]])
    assert tie_equal_endings(logits, endings).tolist() == [[1, 2, 1]]
