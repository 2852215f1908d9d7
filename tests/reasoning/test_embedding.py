import numpy as np
import pytest

from socialsig.reasoning.retrieval import embed, similarities

pytestmark = pytest.mark.models


def test_embeddings_equal_those_of_transformers():
    from transformers import AutoModel, AutoTokenizer

    original, texts = (
        "sentence-transformers/all-MiniLM-L6-v2",
        ["Will you come with me?", "Sí, mañana.", "No answer came to it."],
    )
    tokenizer, model = AutoTokenizer.from_pretrained(original), AutoModel.from_pretrained(original)
    states = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].detach().numpy() for text in texts]
    means = np.array([state.mean(axis=0) for state in states])
    np.testing.assert_allclose(embed(texts), means / np.linalg.norm(means, axis=1, keepdims=True), atol=1e-4)


def test_the_end_of_a_long_text_counts():
    filler = "the list goes on " * 70
    with_dog, without = similarities(
        "my puppy barks", [filler + "my puppy barks " * 30, filler + "the list goes on " * 22]
    )
    assert with_dog > without + 0.05
