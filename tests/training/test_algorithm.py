"""The stacked trainer against Algorithm 1 in plain PyTorch."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import skewed, split_of
from torch import nn

from fairsearch.training import kernels
from fairsearch.training.graphs import Epochs
from fairsearch.training.methods import METHODS
from fairsearch.training.methods.balanced import Balanced, BalancedSettings, FastBalanced
from fairsearch.training.methods.wfc import Wasserstein, WassersteinSettings
from fairsearch.training.problem import GroupSource, Placed, Problem, demonic_source
from fairsearch.training.reference import PlainTrainer, perceptron
from fairsearch.training.stack import apply_layer

BASE = WassersteinSettings(
    hidden=7, critic_hidden=5, batch_size=16, n_c=3, n_d=4, lr=0.01, critic_lr=0.005, clamp=0.2, beta=2
)
OTHERS = [{"lr": 0.003, "beta": 0.5}, {"critic_lr": 0.02, "clamp": 0.05}, {"lr": 0.02, "beta": 9, "clamp": 1}]
EPOCHS = 6
TOLERANCE = {"rtol": 0, "atol": 1e-9}


def setting_up(settings, dtype=torch.float64, copies=1):
    vectors, labels, groups = skewed(200, classes=3)
    inputs = torch.from_numpy(np.tile(vectors, copies)).to(dtype)
    demonic = perceptron([inputs.shape[1], 6, 6, 2], nn.Tanh, 9, 0).to(dtype)
    plain = PlainTrainer(settings, inputs, torch.from_numpy(labels), demonic, seed=3)
    split = split_of(inputs.numpy(), labels, groups)
    source = GroupSource(split.rows.membership, {settings.signal_name: plain.z_s(inputs).numpy()})
    problem = Problem(splits={"train": replace(split, demonic={demonic_source("default"): source})})
    return plain, Placed(problem, dtype=dtype)


def trained(kind, members, data, epochs=EPOCHS):
    runner = Epochs(method := kind(members, data, 3))
    for epoch in range(epochs):
        runner.run(epoch)
    return method


def flat(model):
    return torch.cat(
        [torch.cat([each.weight.T.flatten(), each.bias]) for each in model if isinstance(each, nn.Linear)]
    ).detach()


@pytest.mark.parametrize("kind", [METHODS["wfc"], Wasserstein], ids=["written out", "autograd"])
@pytest.mark.parametrize("place", [0, 1, 3], ids=["alone", "second of two", "last of four"])
@pytest.mark.parametrize(
    "changes",
    [
        {"layer": "first_hidden"},
        {"layer": "last_hidden"},
        {"layer": "logits"},
        {"signal": "hard_label"},
        {"hidden_layers": 1},
        {"hidden_layers": 3, "critic_layers": 2},
    ],
    ids=str,
)
def test_a_member_follows_the_plain_trainer_whatever_its_pack(kind, place, changes):
    settings = replace(BASE, **changes)
    plain, data = setting_up(settings)
    start = flat(plain.classifier)
    for epoch in range(EPOCHS):
        plain.run_epoch(epoch)
    method = trained(kind, [*(replace(settings, **other) for other in OTHERS[:place]), settings], data)
    assert (flat(plain.classifier) - start).abs().max() > 0.05
    torch.testing.assert_close(method.classifier.weights[place], flat(plain.classifier), **TOLERANCE)
    torch.testing.assert_close(method.critic.weights[place], flat(plain.critic), **TOLERANCE)


def test_the_wasserstein_term_moves_the_weights_and_without_it_wfc_is_cross_entropy():
    _, data = setting_up(BASE)
    with_term, without = trained(METHODS["wfc"], [BASE, replace(BASE, beta=0)], data).classifier.weights
    plain = trained(METHODS["ce"], [METHODS["ce"].settings_class.pick(vars(BASE))], data).classifier.weights[0]
    torch.testing.assert_close(without, plain, **TOLERANCE)
    assert (with_term - plain).abs().max() > 1e-3


@pytest.mark.parametrize("changes", [{"independence": "conditional"}, {"class_weights": "balanced"}], ids=str)
def test_the_written_out_step_follows_autograd_beyond_the_paper(changes):
    _, data = setting_up(BASE)
    fast, slow = (
        trained(kind, [replace(BASE, **changes)], data).classifier.weights for kind in (METHODS["wfc"], Wasserstein)
    )
    torch.testing.assert_close(fast, slow, **TOLERANCE)
    assert (fast - trained(Wasserstein, [BASE], data).classifier.weights).abs().max() > 1e-4


def test_float32_at_a_size_for_the_fast_kernels_follows_the_plain_trainer():
    settings = replace(BASE, hidden=160, critic_hidden=160, batch_size=128, lr=1e-4, critic_lr=1e-4, clamp=0.1)
    plain, data = setting_up(settings, torch.float32, copies=20)
    start = flat(plain.classifier)
    plain.run_epoch(0)
    stacked = trained(METHODS["wfc"], [replace(settings, lr=1e-3), settings], data, epochs=1).classifier.weights[1]
    assert (stacked - flat(plain.classifier)).norm() < 0.01 * (flat(plain.classifier) - start).norm()


@pytest.mark.parametrize("shape", [(128, 200, 100), (131, 384, 64), (64, 600, 70), (16, 8, 2), (16, 8, 9), (9, 8, 1)])
@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("transposed", [True, False])
@pytest.mark.parametrize("slow_mkl", [True, False])
@pytest.mark.parametrize("tiled", [True, False])
def test_every_route_of_a_product_gives_the_product(shape, shared, transposed, slow_mkl, tiled, monkeypatch):
    monkeypatch.setattr(kernels.tiles, "are_fast", lambda: tiled)
    monkeypatch.setattr(kernels, "_SLOW_MKL", slow_mkl)
    monkeypatch.setattr(kernels, "_ONEDNN", slow_mkl and torch.backends.mkldnn.is_available())
    rows, inner, columns = shape
    left, right = (
        torch.randn(inner, rows).T if shared else torch.randn(3, rows, inner),
        torch.randn(3, columns + 1, inner)[:, 1:].mT if transposed else torch.randn(3, inner + 1, columns)[:, 1:],
    )
    expected, rows_of_a_pack = (left.double() @ right.double()).float(), torch.zeros(3, rows + 1, columns)
    torch.testing.assert_close(kernels.product(left, right), expected, rtol=0, atol=2e-4)
    kernels.product(left, right, out=rows_of_a_pack[:, :-1])
    torch.testing.assert_close(rows_of_a_pack, nn.functional.pad(expected, (0, 0, 0, 1)), rtol=0, atol=2e-4)


def test_no_tiles_where_openblas_was_told_to_take_older_kernels():
    code = "from fairsearch.training import tiles; print(tiles.are_fast())"
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"OPENBLAS_CORETYPE": "Haswell"})
    assert printed.strip() == b"False"


@pytest.mark.parametrize("is_hidden", [True, False])
@pytest.mark.parametrize("shape", [(4, 3), (2, 4, 3)])
def test_a_layer_has_the_first_and_second_derivatives_of_finite_differences(shape, is_hidden):
    tensors = [torch.randn(each, dtype=torch.float64, requires_grad=True) for each in (shape, (2, 3, 5), (2, 1, 5))]
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda inputs, *layer: apply_layer(inputs, layer, is_hidden=is_hidden), tensors)


@pytest.mark.parametrize("hidden_layers", [0, 1])
def test_the_written_out_balanced_follows_autograd(hidden_layers):
    _, data = setting_up(BASE)
    common = {"hidden_layers": hidden_layers, "hidden": 7, "lr": 0.01, "class_weights": "balanced", "n_d": 3}
    members = [BalancedSettings(**common, strength=strength) for strength in (0.5, 1.3)]
    fast, slow = (trained(kind, members, data).classifier.weights for kind in (FastBalanced, Balanced))
    torch.testing.assert_close(fast, slow, **TOLERANCE)
    assert (fast[0] - fast[1]).abs().max() > 1e-3
