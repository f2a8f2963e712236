"""The dense recipe's parts. test_kinds.py takes it from labels to readings."""

import copy
import logging
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

from edge.errors import UserError
from export.kinds.dense import fit as fitting
from export.kinds.dense import train as dense
from export.kinds.dense.crops import Cropper
from export.kinds.dense.depthwise import WideDepthwise
from export.kinds.dense.encoder import freeze_early_layers, load_encoder
from export.kinds.dense.examples import make_example
from export.kinds.dense.mats import grow_mat
from export.kinds.dense.muon import orthogonalised
from export.kinds.dense.recipe import DEFAULT_ENCODER, Recipe
from export.kinds.dense.twin import faster_twin
from export.kinds.job import Job
from export.labels.reader import read_labels
from tests.support.labels import write_labelme

RED, BLUE = (220, 40, 40), (30, 60, 200)


def labelled_item(folder, side, frame=320, colour=RED):
    """One square on blue water."""
    image = np.full((frame, frame, 3), BLUE, np.uint8)
    image[96 : 96 + side, 96 : 96 + side] = colour
    write_labelme(folder / "a", image, [("trash", (96 + side * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])).tolist())])
    return read_labels(folder)


@pytest.fixture
def quiet_day(tmp_path):
    dataset = labelled_item(tmp_path / "labels", 16)
    return [make_example(dataset, dataset.samples[0], 320)]


def test_a_grown_mat_shows_the_items_and_no_water(quiet_day):
    mat = grow_mat(quiet_day, np.random.default_rng(0))
    assert (mat[..., 0] > mat[..., 2]).mean() > 0.99


def test_one_small_item_gives_some_crops_that_are_mostly_mat(quiet_day):
    _, targets, _ = Cropper(replace(Recipe.deep(DEFAULT_ENCODER, 1, 0), batch=200), quiet_day).batch(0)
    coverage = targets[..., 0].mean((1, 2)) / 255
    assert 0.01 < (coverage > 0.5).mean() < 0.15


@pytest.mark.parametrize("name", [DEFAULT_ENCODER, "resnet18.a1_in1k"])
def test_the_encoder_gives_the_pretrained_features_from_plain_pixels(name):
    encoder = load_encoder(name, is_deep=True)
    original = timm.create_model(name, pretrained=True, features_only=True).eval()
    mean, spread = (torch.tensor(original.pretrained_cfg[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
    images = torch.rand(1, 3, 128, 128, generator=torch.manual_seed(0))
    inner = np.s_[..., 10:-10, 10:-10]  # The padding differs: black, and not the mean colour.
    assert torch.allclose(encoder(images)[1][inner], original((images - mean) / spread)[1][inner], atol=1e-2)
    for folded, plain in zip(faster_twin(encoder)(images), encoder(images), strict=True):
        assert torch.allclose(folded, plain, atol=1e-2)

    freeze_early_layers(encoder)
    assert [level.requires_grad for level in encoder(images)] == [False, False, False, True, True]


def test_the_faster_twin_learns_as_the_encoder_itself_does():
    images = torch.rand(3, 3, 64, 64, generator=torch.manual_seed(0), dtype=torch.float64)
    plain = load_encoder(DEFAULT_ENCODER, is_deep=False).double().train()
    shared = copy.deepcopy(plain)
    for encoder in (plain, faster_twin(shared)):
        sum(level.sin().mean() for level in encoder(images)).backward()
    for (name, own), other in zip(plain.named_parameters(), shared.parameters(), strict=True):
        assert torch.allclose(own.grad, other.grad, atol=1e-7), name
    for (name, own), other in zip(plain.named_buffers(), shared.buffers(), strict=True):
        assert not own.is_floating_point() or torch.allclose(own, other), name


def test_an_encoder_whose_stages_change_their_width_midway_can_be_shallow(monkeypatch):
    untrained = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained=False, **options: untrained(name, **options))
    levels = load_encoder("mobilenetv4_conv_small", is_deep=False)(torch.zeros(1, 3, 64, 64))
    assert [level.shape[2] for level in levels] == [32, 16, 8, 4]


@pytest.mark.parametrize(("kernel", "stride", "side"), [(5, 1, 5), (5, 2, 10), (7, 2, 9), (5, 1, 1)])
def test_wide_depthwise_kernels_get_torchs_own_gradients(kernel, stride, side):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(8, 8, kernel, stride, kernel // 2, groups=8)
    inputs = (torch.randn(2, 8, side, side, requires_grad=True), layer.weight, layer.bias)
    ours = WideDepthwise.apply(*inputs, layer.stride, layer.padding)
    slope = torch.randn_like(ours)
    expected = torch.autograd.grad(layer(inputs[0]), inputs, slope)
    torch.testing.assert_close(torch.autograd.grad(ours, inputs, slope), expected)


@pytest.mark.parametrize("shape", [(16, 96), (96, 16), (32, 32)])
def test_muon_evens_out_a_changes_directions_and_keeps_them(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    evened = left.T @ orthogonalised(left * torch.logspace(0, -2, min(shape)) @ right) @ right.T
    torch.testing.assert_close(evened, torch.eye(min(shape)), rtol=0.35, atol=0.01)


def test_an_interrupted_run_goes_on_to_the_same_weights(quiet_day, tmp_path, monkeypatch, caplog):
    stops = (5, 13)  # Before the held-back frames join, and after.
    recipe = replace(Recipe.deep(DEFAULT_ENCODER, 20, 0), batch=2, crop=32)
    unbroken = fitting.fit(recipe, ["trash"], quiet_day, quiet_day, tmp_path / "unbroken")

    def save_and_stop(trainer, path, save=fitting._Trainer.save):
        if trainer.step in stops:
            save(trainer, path)
            raise KeyboardInterrupt

    trial, _ = fitting.fit(recipe, ["trash"], quiet_day, quiet_day, tmp_path / "work", trial_steps=4)
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(fitting, "_SAVE_EVERY_S", 0)
    monkeypatch.setattr(fitting._Trainer, "save", save_and_stop)
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            fitting.fit(recipe, ["trash"], quiet_day, quiet_day, tmp_path / "work")
    resumed = fitting.fit(recipe, ["trash"], quiet_day, quiet_day, tmp_path / "work")
    assert "going on from step 13 of 20" in caplog.text
    assert "going on from step 4 of 20" in caplog.text
    same_trial, _ = fitting.fit(recipe, ["trash"], quiet_day, quiet_day, tmp_path / "work", trial_steps=4)
    for ours, theirs in zip((*resumed, same_trial), (*unbroken, trial), strict=True):
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)


def test_trash_that_vanishes_at_the_models_scale_is_refused(tmp_path):
    dataset = labelled_item(tmp_path, 2, frame=1280)
    with pytest.raises(UserError, match="give a larger --size"):
        dense.train(Job(dataset, dataset.samples, tmp_path / "work"), size=64)


@pytest.mark.parametrize(("colour", "size", "is_deep"), [(RED, 660, False), (BLUE, 648, True)], ids=["plain", "hidden"])
def test_large_frames_get_the_shallow_network_only_if_that_sees_the_trash(tmp_path, monkeypatch, colour, size, is_deep):
    monkeypatch.setattr(dense, "_LEAST_TRIAL_STEPS", 40)
    dataset = labelled_item(tmp_path, 200, frame=1320, colour=colour)
    job = Job(dataset, dataset.samples, tmp_path / "work")
    assert dense._choose_network(job, DEFAULT_ENCODER, None, 40)[:2] == (size, is_deep)
