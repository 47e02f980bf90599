"""The quiz widget."""

from itertools import product

import pytest

from nelib.core.errors import NelibError
from nelib.viz.quiz import QUESTIONS, Quiz


def test_quiz_accepts_one_choice_and_explains_each():
    replies = {}
    for number, index in product(range(1, len(QUESTIONS) + 1), range(3)):
        quiz = Quiz(number)
        assert quiz.reply.value == ""
        quiz.choices.index = index
        replies.setdefault(number, []).append(quiz.reply.value)
    assert [sum("Yes." in reply for reply in question_replies) for question_replies in replies.values()] == [
        1
    ] * 10
    assert len({reply for question_replies in replies.values() for reply in question_replies}) == 30
    with pytest.raises(NelibError, match="from 1 to 10"):
        Quiz(0)
