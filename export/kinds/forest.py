"""The `forest` kind: scikit-learn's RandomForest on the colour of every pixel of a few frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from sklearn.ensemble import RandomForestClassifier

from edge.arrays import Array, Mask, Rgb, at_most
from edge.segment.kinds.forest import code_colours, colour_codes
from edge.segment.manifest import Manifest
from export.kinds.job import Job
from export.kinds.prompts import choose_prompts
from export.labels.dataset import Dataset, Part
from export.labels.sample import Sample
from export.package import Draft
from export.verify.verifier import Verifier

TREES = 10
SIZE = 2592
PARTS: dict[Part, str] = {
    "in": "trash_in_system",
    "out": "trash_outside_system",
    "water": "water",
    "barrier": "barrier",
}
"""Where classes overlap, the earlier one has the pixel."""
_UNLABELLED = len(PARTS)


def train(job: Job, *, prompt: Sequence[str] = (), prompts: int = 5, size: int = SIZE) -> Draft:
    samples = [chosen.sample for chosen in choose_prompts(job, prompt, prompts, None)]
    forest = fit_forest(job.dataset, samples, size, job.seed)
    draft = draft_forest(job, samples, forest, size)
    verifier = Verifier(draft, job.images(size, 2, enlarge=False))
    verifier.check_source(lambda image: forest_trash(forest, image))
    verifier.add_probe()
    return draft


def fit_forest(dataset: Dataset, samples: Sequence[Sample], size: int, seed: int) -> Any:
    """Pixels that share a colour and a class are one weighted row, so 25 million pixels take seconds.

    Each tree's weights are a bootstrap of the pixels, which makes this the forest that all of them would give.
    """
    keys, counts = np.unique(np.concatenate([_keys(dataset, sample, size) for sample in samples]), return_counts=True)
    colours, labels = code_colours(keys >> 3), keys & 7
    rng = np.random.default_rng(seed)
    forest = RandomForestClassifier(bootstrap=False, warm_start=True, random_state=seed)
    for trees in range(1, TREES + 1):
        forest.set_params(n_estimators=trees)
        forest.fit(colours, labels, sample_weight=rng.multinomial(counts.sum(), counts / counts.sum()))
    return forest


def forest_trash(forest: Any, image: Rgb) -> Mask:
    """scikit-learn's own answer."""
    return np.asarray(forest.predict(image.reshape(-1, 3)) < 2).reshape(image.shape[:2])


def draft_forest(job: Job, samples: Sequence[Sample], forest: Any, size: int) -> Draft:
    names = [*PARTS.values(), "unlabelled"]
    manifest = Manifest(
        kind="forest",
        classes=[names[label] for label in forest.classes_],
        size=size,
        margin=0,
        settings={"seed": job.seed},
        trained_on=job.record("RandomForestClassifier", samples),
    )
    return Draft(manifest, {"fp32/model.onnx": _graph(forest).SerializeToString()})


def _keys(dataset: Dataset, sample: Sample, size: int) -> Array:
    size_wh = at_most(sample.size_wh, size)
    labels = np.full(size_wh[::-1], _UNLABELLED, np.uint8)
    for label, part in reversed(list(enumerate(PARTS))):
        labels[dataset.mask(sample, size_wh, part).to_mask()] = label
    return np.ravel(colour_codes(sample.pixels(size_wh)) << 3 | labels)


def _graph(forest: Any) -> onnx.ModelProto:
    """Colours to each class's votes. skl2onnx goes node by node, which takes minutes for trees this large."""
    columns: dict[str, list[Any]] = {}
    for number, tree in enumerate(estimator.tree_ for estimator in forest.estimators_):
        leaf, shares = tree.children_left < 0, tree.value[:, 0]
        voting, voted = np.nonzero(shares * leaf[:, None])
        own = {
            "nodes_treeids": np.full(tree.node_count, number),
            "nodes_nodeids": np.arange(tree.node_count),
            "nodes_modes": np.where(leaf, b"LEAF", b"BRANCH_LEQ"),
            "nodes_featureids": tree.feature.clip(0),
            "nodes_values": tree.threshold,
            "nodes_truenodeids": tree.children_left.clip(0),
            "nodes_falsenodeids": tree.children_right.clip(0),
            "target_treeids": np.full(len(voting), number),
            "target_nodeids": voting,
            "target_ids": voted,
            "target_weights": shares[voting, voted],
        }
        for name, values in own.items():
            columns.setdefault(name, []).extend(values.tolist())
    classes = len(forest.classes_)
    node = helper.make_node("TreeEnsembleRegressor", ["colours"], ["votes"], domain="ai.onnx.ml", n_targets=classes)
    for name, values in columns.items():
        field = {int: "ints", float: "floats", bytes: "strings"}[type(values[0])]
        node.attribute.add(name=name, type=field.upper(), **{field: values})
    takes, gives = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", width])]
        for name, width in (("colours", 3), ("votes", classes))
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(helper.make_graph([node], "forest", takes, gives), opset_imports=opsets, ir_version=8)
