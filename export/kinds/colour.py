"""The demo's model: an ONNX graph in YOLOv8's layout that segments by colour, so its answers are exact.

`python -m export.kinds.colour` writes it again, to `edge/simulate/colour.onnx`.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

from edge.simulate import river

CLASSES = {"floating_trash": river.TRASH, "water": river.WATER, "barrier": river.BOOM}

# One anchor for each class, whose box holds everything and whose mask is that class's own prototype.
_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
colour (float[1, 3, height, width] images) => (float[1, 39, 3] output0, float[1, 32, rows, columns] output1) {
    cells = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (images)
    lead_a = Conv (cells, weight_0, bias_0)
    lead_b = Conv (cells, weight_1, bias_1)
    lead_c = Conv (cells, weight_2, bias_2)
    lead = Min (lead_a, lead_b, lead_c)
    logits = Sign (lead)
    output1 = Pad (logits, padding)
    present = GlobalMaxPool (logits)
    column = Reshape (present, column_shape)
    scores = Mul (column, confident)
    output0 = Concat <axis = 1> (boxes, scores, mask_weights)
}
"""


def build_colour_model() -> onnx.ModelProto:
    """Each 4x4 cell takes the class whose colour is nearest, or none if the bank's is."""
    colours = np.array([*CLASSES.values(), river.BANK]) / 255
    constants = {
        "padding": np.array([0, 0, 0, 0, 0, 29, 0, 0]),
        "column_shape": np.array([1, 3, 1]),
        "confident": 0.9 * np.eye(3)[None],
        "boxes": np.array([[[0.0] * 3] * 2 + [[40000.0] * 3] * 2]),
        "mask_weights": np.eye(32, 3)[None],
    }
    for index in range(3):
        own, rival = colours[:3], np.roll(colours, -index - 1, axis=0)[:3]
        constants[f"weight_{index}"] = (own - rival)[..., None, None]
        constants[f"bias_{index}"] = ((rival**2).sum(1) - (own**2).sum(1)) / 2
    model = parser.parse_model(_GRAPH)
    for name, value in constants.items():
        typed = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        model.graph.initializer.append(numpy_helper.from_array(typed, name))
    about = {"task": "segment", "names": repr(dict(enumerate(CLASSES))), "imgsz": repr([river.SIZE_WH[0]] * 2)}
    onnx.helper.set_model_props(model, about)
    return model


if __name__ == "__main__":
    onnx.save(build_colour_model(), Path(river.__file__).with_name("colour.onnx"))
