import pytest

from socialsig.evaluation import is_right, mean_interval, weighted_f1, wilson
from socialsig.evaluation.sets import Item


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("In the Red box.", True),
        ("red_box", True),
        ("In the red boxing glove.", False),
        ("In the red box or the drawer.", False),
        ("In the box.", False),
        ("", False),
    ],
)
def test_a_reply_must_name_the_answer_and_no_rival(reply, right):
    item = Item(id="1", context="", question="", answer="red_box", rivals=("drawer", "box"))
    assert is_right(item, reply) is right


def test_wilson_matches_a_published_interval():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_questions_on_one_story_count_as_one_draw():
    gains = [1] * 100 + [0] * 100
    low, high = mean_interval(gains, [str(index) for index in range(200)])
    assert (low, high) == pytest.approx((0.5 - 0.069, 0.5 + 0.069), abs=0.01)
    low, high = mean_interval(gains, [str(index // 20) for index in range(200)])
    assert high - low > 0.5
    assert mean_interval([0, 0], ["a", "b"]) is None


def test_weighted_f1():
    assert weighted_f1(list("aaab"), list("aabb")) == pytest.approx(0.75 * 0.8 + 0.25 * 2 / 3)
