import pytest
import torch

from learning.fine_tuning.recipes import DefaultRecipe, PaperRecipe, recipe_for


def test_the_papers_method_gets_the_papers_hyper_parameters():
    recipe = recipe_for("cnn-rnn-paper")
    optimiser = recipe.optimiser(torch.nn.Conv2d(3, 4, 3), torch.nn.Linear(4, 2))
    groups = [(group["lr"], group["weight_decay"]) for group in optimiser.param_groups]
    assert (type(optimiser), groups) == (torch.optim.Adam, [(1e-4, 5e-4), (1e-4, 0)])
    assert (recipe.batch, recipe.dropout) == (50, 0.5)


def test_the_papers_rate_falls_tenfold_on_each_plateau_and_the_third_is_the_end():
    recipe, losses = PaperRecipe(), [3, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1]
    factors = [recipe.rate_factor(0.5, losses[:epochs]) for epochs in range(12)]
    assert factors == pytest.approx([1] * 5 + [0.1] * 4 + [0.01] * 3)
    assert (recipe.should_stop(losses[:11]), recipe.should_stop(losses)) == (False, True)


def test_our_rate_follows_the_size_of_the_weights():
    cnn = torch.nn.Conv2d(3, 4, 3)
    torch.nn.init.constant_(cnn.weight, -0.02)
    optimiser = DefaultRecipe().optimiser(cnn, torch.nn.Linear(4, 2))
    assert optimiser.param_groups[0]["lr"] == pytest.approx(2e-5)
