"""What goes wrong with a picture, and what only looks as if it had. Each takes a picture and its catchment."""

import cv2
import numpy as np

from edge.capture.decode import Frame, encode_jpeg


def grain(image, spread=1.5):
    noise = np.random.default_rng(int(image.sum())).normal(0, spread, image.shape)
    return (image + noise).clip(0, 255).astype(np.uint8)


def stamp(image, tick):
    """A burned-in clock and camera name, which stay put whatever happens to the view."""
    image, (height, width) = image.copy(), image.shape[:2]
    for text, x, y in ((f"2027-01-04 12:{tick % 60:02}:{7 * tick % 60:02}", 0.62, 0.07), ("Camera 01", 0.04, 0.95)):
        for colour, weight in (((0, 0, 0), 3), ((255, 255, 255), 1)):
            cv2.putText(image, text, (int(x * width), int(y * height)), 0, width / 1200, colour, weight, cv2.LINE_AA)
    return image


def shifted(dx, dy, degrees=0):
    def shift(image, _):
        height, width = image.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        matrix[:, 2] += (dx * width, dy * width)
        return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)

    return shift


def veiled(share, colour):
    return lambda image, _: grain(image * (1 - share) + np.array(colour) * share)


def monochrome(*tint):
    return lambda image, _: (
        (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None] * np.array(tint)).clip(0, 255).astype(np.uint8)
    )


def hidden_by(colour, share=0.6):
    """Something out of focus, reaching in from the left until it hides that share of the catchment."""

    def hide(image, catchment):
        reach = np.searchsorted(catchment.sum(0).cumsum(), share * catchment.sum())
        cover = np.zeros(image.shape[:2], np.float32)
        cover[:, :reach] = 1
        cover = cv2.GaussianBlur(cover, (0, 0), image.shape[1] / 100)[..., None]
        return grain(image * (1 - cover) + np.array(colour) * cover)

    return hide


def on_water(change):
    return lambda image, catchment: np.where(catchment[..., None], change(image), image).clip(0, 255).astype(np.uint8)


def grey_below(image, _):
    image = image.copy()
    image[len(image) // 2 :] = 128
    return image


def glare(image, catchment):
    y, x = np.argwhere(catchment).mean(0)
    rows, columns = np.ogrid[: image.shape[0], : image.shape[1]]
    spot = np.exp(-((rows - y) ** 2 + (columns - x) ** 2) / (0.08 * catchment.sum()))
    return grain(image + 400 * spot[..., None])


def rain(image, _):
    starts = np.random.default_rng(0).uniform(0, 1, (400, 1, 2)) * image.shape[1::-1]
    lines = (starts + np.array([[0, 0], [0.005, 0.03]]) * image.shape[1]).astype(np.int32)
    return cv2.addWeighted(
        cv2.blur(image, (3, 3)), 0.75, cv2.polylines(image.copy(), list(lines), False, (230,) * 3), 0.25, 0
    )


FAULTS = {
    "flat grey decode": ("corrupt", lambda image, _: np.full_like(image, 128)),
    "half a grey decode": ("corrupt", grey_below),
    "night": ("dark", veiled(0.92, (0, 0, 0))),
    "unlit water under lit banks": ("dark", on_water(lambda image: grain(image * 0.06))),
    "grey infrared": ("dark", monochrome(0.9, 0.9, 0.9)),
    "pink infrared": ("dark", monochrome(1.1, 0.8, 1.0)),
    "covered lens": ("obscured", veiled(1, (120, 90, 60))),
    "whited-out lens": ("obscured", veiled(0.98, (255, 255, 255))),
    "something dark in front": ("obscured", hidden_by((20, 18, 15))),
    "a leaf in front": ("obscured", hidden_by((70, 130, 40))),
    "a white bag in front": ("obscured", hidden_by((225, 225, 230))),
    "the same picture": ("frozen", lambda image, _: image),
    "the same picture, saved again": ("frozen", lambda image, _: Frame.parse(encode_jpeg(image, 95)).pixels()),
    "turned 5%": ("moved", shifted(0.05, 0)),
    "tilted 5%": ("moved", shifted(0, -0.05)),
    "turned 15%": ("moved", shifted(-0.15, 0.04)),
    "another shape": ("moved", lambda image, _: cv2.resize(image, (600, 600))),
    "another view": ("moved", lambda image, _: image[::-1, ::-1].copy()),
}
ORDINARY = {
    "haze": veiled(0.65, (205, 208, 212)),
    "dusk": veiled(0.65, (4, 4, 8)),
    "rain": rain,
    "glare": glare,
    "brown water": on_water(lambda image: grain(image * 0.15 + np.array([100, 75, 45]))),
    "shake": shifted(0.012, -0.008, 0.3),
    "another resolution": lambda image, _: cv2.resize(image, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA),
}
