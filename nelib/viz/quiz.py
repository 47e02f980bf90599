"""The multiple-choice questions of lesson 14. Every choice has an explanation."""

from html import escape
from typing import Annotated, Any

import ipywidgets

from nelib.core.settings import require_between, validate_setting
from nelib.viz.fallback import display_widget

# The question, the index of the correct choice, and each choice with its explanation.
QUESTIONS: list[tuple[str, int, dict[str, str]]] = [
    (
        "All of an episode's reward is held back until its last step. What changes for ES?",
        1,
        {
            "It learns more slowly": "That is RL's trouble: it must work out which step earned the reward.",
            "Nothing": "It only ever sees the sum, and the sum is the same.",
            "It needs a smaller discount": "ES has no discount.",
        },
    ),
    (
        "In ERL, what passes from the gradient learner to the population?",
        1,
        {
            "Its critic": "The critic stays with the learner. Fitness comes from whole episodes.",
            "A copy of its actor": "The copy must then survive selection like anyone else.",
            "Its transitions": "Transitions flow the other way, into the buffer.",
        },
    ),
    (
        "Why could PPO not take DDPG's place at ERL's buffer?",
        0,
        {
            "It needs its own recent actions": (
                "It is on-policy, and most of the buffer was played by others."
            ),
            "It has no critic": "It has one, which values states.",
            "It cannot drive motors": "It can, by drawing actions from a normal distribution.",
        },
    ),
    (
        "What does a child inherit in Darwinian NEAT+Q?",
        2,
        {
            "Structure, and learned weights": "That is the Lamarckian variant.",
            "Structure alone": "Starting weights evolve too, which is where the Baldwin effect shows.",
            "Structure, and weights at birth": (
                "Learning still counts, because it decides who becomes a parent."
            ),
        },
    ),
    (
        "What does the outer loop of meta-learning select for?",
        2,
        {
            "The return at birth": "That gives a compromise between the tasks, which may adapt badly.",
            "The return on the hardest task": "Tasks are drawn at random, and averaged.",
            "The return after adapting": "A start can be poor at every task, and yet close to all of them.",
        },
    ),
    (
        "Which derivatives does ES-MAML need?",
        0,
        {
            "None": "Both loops use returns alone, so the inner one may be a hill climber.",
            "First derivatives": "That is first-order MAML.",
            "Second derivatives": "That is MAML, which differentiates through a gradient step.",
        },
    ),
    (
        "The reward moves in mid-life, and nothing shows where to. Who cannot follow it?",
        1,
        {
            "A recurrent network with fixed weights": "It can keep the answer in its activity.",
            "A feed-forward one with fixed weights": (
                "It answers the same observation in the same way for ever."
            ),
            "A feed-forward one with a tape": "It can write the answer down.",
        },
    ),
    (
        "With activities between 0 and 1 and a positive rate, what can plain Hebb never do?",
        0,
        {
            "Weaken a synapse": "The product is never negative, so weights pile up at their limit.",
            "Strengthen a synapse": "That is all that it does.",
            "Learn without a reward": "It never sees a reward.",
        },
    ),
    (
        "A neuron's modulatory input m is 0. What happens to the weights into it?",
        2,
        {
            "They follow the plain rule": "That would take a large positive m.",
            "They stop carrying signals": "Modulation gates learning, and leaves the signals alone.",
            "They stay as they are": (
                "Every change is multiplied by tanh(m / 2), so what was learned is safe."
            ),
        },
    ),
    (
        "What must the workers of ES tell each other in every generation?",
        1,
        {
            "Their perturbations": "Anyone can draw those again from the shared seed.",
            "Their fitness values": "So the traffic does not grow with the size of the network.",
            "Their gradients": "That is what distributed backpropagation sends.",
        },
    ),
]


class Quiz:
    """A widget for the question with this `number`, counted from 1, that explains the selected choice."""

    def __init__(self, number: int) -> None:
        number = validate_setting("the question", number, Annotated[int, require_between(1, len(QUESTIONS))])
        self.question, self.correct_index, self.explanations = QUESTIONS[number - 1]
        self.choices = ipywidgets.RadioButtons(
            options=list(self.explanations), value=None, layout={"width": "auto"}
        )
        self.reply = ipywidgets.HTML()
        self.choices.observe(self._show_explanation, "value")
        self.box = ipywidgets.VBox(
            [ipywidgets.HTML(f"<b>{escape(self.question)}</b>"), self.choices, self.reply]
        )

    def _show_explanation(self, change: Any) -> None:
        verdict = "✓ Yes." if change.new == list(self.explanations)[self.correct_index] else "✎ No."
        self.reply.value = f"{verdict} {escape(self.explanations[change.new])}"

    def _ipython_display_(self) -> None:
        items = "".join(f"<li>{escape(choice)}</li>" for choice in self.explanations)
        html = f"<b>{escape(self.question)}</b><ul>{items}</ul>"
        display_widget(self.box, {"text/html": html}, html)
