import pytest

from pipelines.data.readers import read_documents
from tests.parsers import TREEBANK


@pytest.fixture(scope="session")
def gold():
    """The treebank's trees by the text of their sentences."""
    return {
        text: tree
        for document in read_documents(str(TREEBANK))
        for text, tree in zip(document.passages, document.trees, strict=True)
    }
