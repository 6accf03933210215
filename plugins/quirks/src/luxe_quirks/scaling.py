"""Scaling an image down to what every service takes."""

import base64
from io import BytesIO

from PIL import Image as pillow
from PIL import ImageOps

from luxe_core import Image, LuxeError

_LONGEST_SIDE = 2000  # in pixels: Anthropic's limit once a conversation has more than 20 images
_MOST_PIXELS = 80_000_000  # opening a larger one takes gigabytes


def scaled_to_fit(image: Image) -> Image:
    """The image itself if it is small enough. A screenshot stays lossless, unless that would be too heavy."""
    try:
        with pillow.open(BytesIO(base64.b64decode(image.data))) as original:
            if max(original.size) <= _LONGEST_SIDE and not image.is_too_heavy:
                return image
            if original.width * original.height > _MOST_PIXELS:
                raise pillow.DecompressionBombError
            upright = ImageOps.exif_transpose(original)  # the copy will not have the tag that turns it
            picture = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    except pillow.DecompressionBombError:
        raise LuxeError(f"The image has more than {_MOST_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError):
        return image  # the service may read what Pillow cannot

    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), pillow.Resampling.LANCZOS)
    if image.media_type != "image/jpeg":
        lossless = _encoded(picture, "png")
        if not lossless.is_too_heavy:
            return lossless
    on_white = pillow.alpha_composite(pillow.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return _encoded(on_white.convert("RGB"), "jpeg")


def _encoded(picture: pillow.Image, file_format: str) -> Image:
    picture.save(file := BytesIO(), file_format, quality=85)
    return Image(f"image/{file_format}", base64.b64encode(file.getvalue()).decode())
