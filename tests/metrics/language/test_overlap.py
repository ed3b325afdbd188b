"""Which passage a statement came from."""

import random

from pytest_ragweights.metrics.language.overlap import source_passages


def test_the_passages_that_hold_most_of_a_text_are_found_in_any_order():
    chance, sizes = random.Random(0), set()
    for _ in range(2000):
        text, *passages = ("".join(chance.choices("ab泵", k=chance.randint(3, 30))) for _ in range(5))
        pieces = {text[start : start + 3] for start in range(len(text) - 2)}
        held = [sum(piece in passage for piece in pieces) for passage in passages]
        best = {n for n, count in enumerate(held, 1) if count == max(held) and 2 * count >= len(pieces)}
        assert source_passages(text, passages) == best
        sizes.add(len(best))
    assert sizes >= {0, 1, 2}


def test_a_very_short_text_comes_only_from_a_passage_that_is_the_same():
    assert source_passages("No.", ["Not now.", "no"]) == {2}
