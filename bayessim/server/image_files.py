"""Images as participants get them: decoded whole, and without what their files say about them."""

import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from PIL import ExifTags, Image, ImageSequence, PngImagePlugin, UnidentifiedImageError

SUFFIXES = {"JPEG": ".jpg", "MPO": ".jpg", "PNG": ".png", "GIF": ".gif", "WEBP": ".webp"}
SUFFIXES |= {"BMP": ".bmp"}
SVG = "{http://www.w3.org/2000/svg}"
JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
JPEG_COLOURS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
PNG_PICTURE = b"IHDR PLTE IDAT IEND tRNS gAMA cHRM sRGB iCCP cICP sBIT acTL fcTL fdAT"


def cleaned_image(file: Path) -> tuple[bytes, str]:
    """The content and its true suffix. A ValueError says why browsers could not show it.

    Pillow cannot save a JPEG, or a PNG's depth and gamma, without changing the picture. So those
    two keep their bytes, less the parts that do not draw it.
    """
    content = file.read_bytes()
    if file.suffix.lower() == ".svg":
        return _svg(content), ".svg"
    try:
        with Image.open(io.BytesIO(content)) as image:
            if (suffix := SUFFIXES.get(image.format or "")) is None:
                raise ValueError(f"it holds a {image.format} image, which browsers do not show")
            for frame in [image] if suffix == ".jpg" else ImageSequence.Iterator(image):
                frame.load()
            image.seek(0)
            if suffix == ".jpg":
                return _jpeg(content, _orientation(image)), suffix
            if suffix == ".png":
                return _png(content, _orientation(image)), suffix
            is_described = {"exif", "xmp", "comment"} & set(image.info) or b"XMP Data" in content
            return _saved_again(image) if is_described else content, suffix
    except UnidentifiedImageError:
        raise ValueError("it is not an image") from None
    except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise ValueError(f"it is damaged or cut off ({error})") from None


def _orientation(image: Image.Image) -> bytes:
    """EXIF data that says only which way is up."""
    exif, tag = Image.Exif(), ExifTags.Base.Orientation
    exif[tag] = image.getexif().get(tag, 1)
    return b"" if exif[tag] == 1 else exif.tobytes()


def _jpeg(content: bytes, exif: bytes) -> bytes:
    parts, position = [content[:2]], 2
    if exif:
        parts.append(b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif)
    # Phones append further pictures, with EXIF data of their own, after the end marker.
    while (marker := JPEG_MARKER.search(content, position)) and marker[0] != b"\xff\xd9":
        start = marker.end()
        end = start + int.from_bytes(content[start : start + 2])
        is_kept = marker[0] < b"\xff\xe0" or content.startswith(JPEG_COLOURS, start + 2)
        parts.append(content[position : end if is_kept else marker.start()])
        position = end
    return b"".join([*parts, content[position : marker.end() if marker else None]])


def _png(content: bytes, exif: bytes) -> bytes:
    kept, position, name = io.BytesIO(), 8, b""
    kept.write(content[:position])
    while position < len(content) and name != b"IEND":
        end = position + 12 + int.from_bytes(content[position : position + 4])
        if (name := content[position + 4 : position + 8]) in PNG_PICTURE.split():
            kept.write(content[position:end])
        if name == b"IHDR" and exif:
            PngImagePlugin.putchunk(kept, b"eXIf", exif.removeprefix(b"Exif\0\0"))
        position = end
    return kept.getvalue()


def _saved_again(image: Image.Image) -> bytes:
    content, durations, exif = io.BytesIO(), [], _orientation(image)
    for frame in ImageSequence.Iterator(image):
        frame.load()
        durations.append(frame.info.get("duration", 0))
    image.seek(0)
    kept: dict[str, Any] = {
        key: image.info[key] for key in ("icc_profile", "loop") if key in image.info
    }
    kept["duration"] = durations if len(durations) > 1 else 0
    image.save(content, image.format, save_all=True, lossless=True, exif=exif, comment="", **kept)
    return content.getvalue()


def _svg(content: bytes) -> bytes:
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise ValueError(f"it is not well-formed SVG ({error})") from None
    if root.tag != f"{SVG}svg":
        raise ValueError(f'its <svg> lacks xmlns="{SVG[1:-1]}"')
    for element in list(root.iter()):
        if element.tag in (f"{SVG}metadata", f"{SVG}title", f"{SVG}desc") or _is_foreign(
            element.tag
        ):
            tail = element.tail
            element.clear()
            element.tail = tail
        for name, text in list(element.attrib.items()):
            if _is_foreign(name):  # editors note the file's name and folder
                del element.attrib[name]
            is_drawn = element.tag in (f"{SVG}image", f"{SVG}use") and name.endswith("href")
            if is_drawn and not text.startswith(("data:", "#")):
                raise ValueError("it draws on another file, which browsers would leave blank")
    return ElementTree.tostring(root, encoding="utf-8")


def _is_foreign(name: str) -> bool:
    return name.startswith("{") and not name.startswith("{http://www.w3.org/")
