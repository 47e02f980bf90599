"""The figures of lesson 00."""

from collections.abc import Sequence

import numpy as np

from nelib.run import Episode
from nelib.tasks.cartpole import THETA_THRESHOLD, X_THRESHOLD
from nelib.viz.picture import GREY, RED, Picture, figure


def plot_cartpole_trajectories(episodes: Sequence[Episode], title: str) -> Picture:
    """Plot the pole angle and cart position in `episodes`, under `title`. A cross marks a termination."""
    fig, axes = figure("live", 2, height=2.8)
    panels = [
        ("theta", 180 / np.pi, THETA_THRESHOLD, "pole angle (degrees)"),
        ("x", 1, X_THRESHOLD, "cart position (m)"),
    ]
    for ax, (name, scale, limit, label) in zip(axes, panels, strict=True):
        for episode in episodes:
            marker = "x" if episode.timesteps.terminated[-1] else ""
            ax.plot(
                scale * getattr(episode.states, name), color=RED, linewidth=1, marker=marker, markevery=[-1]
            )
        ax.hlines([-scale * limit, scale * limit], 0, 500, color=GREY, linestyle=":", linewidth=1)
        ax.set(xlabel="step", ylabel=label, xlim=(0, 505), ylim=(-1.25 * scale * limit, 1.25 * scale * limit))
    mean_return = np.mean([episode.total for episode in episodes])
    fig.suptitle(f"{title}: mean return {mean_return:.0f}", x=0.01, ha="left", size=11)
    return Picture.of(fig)
