"""Sounds and videos as participants get them: decoded whole, and without their tags."""

import io
from pathlib import Path
from typing import Any

import av

WAV_CODECS = {"pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_alaw", "pcm_mulaw"}
# By kind and by the name that FFmpeg gives a container: its suffix, and the codecs that play in it.
PLAYABLE = {
    ("audio", "wav"): (".wav", WAV_CODECS),
    ("audio", "mp3"): (".mp3", {"mp3"}),
    ("audio", "ogg"): (".ogg", {"vorbis", "opus", "flac"}),
    ("audio", "flac"): (".flac", {"flac"}),
    ("audio", "mov"): (".m4a", {"aac", "mp3", "opus", "flac"}),
    ("video", "mov"): (".mp4", {"h264", "vp9", "av1", "aac", "mp3", "opus", "flac"}),
    ("video", "matroska"): (".webm", {"vp8", "vp9", "av1", "vorbis", "opus"}),
}
HARMLESS_TAGS = {"encoder", "major_brand", "minor_version", "compatible_brands", "language"}
HARMLESS_TAGS |= {"handler_name", "vendor_id", "duration"}


def cleaned_clip(file: Path, kind: str) -> tuple[bytes, str]:
    """The content and its true suffix. A ValueError says why browsers could not play it."""
    content = file.read_bytes()
    try:
        with _opened(content) as clip:
            streams = _played(clip, kind)
            suffix = _suffix(clip, streams, kind)
            tags = {tag.lower() for part in (clip, *clip.streams) for tag in part.metadata}
            is_described = tags - HARMLESS_TAGS or len(streams) < len(clip.streams)
            _decode(clip, streams)
        return _repacked(content, kind, suffix) if is_described else content, suffix
    except av.FFmpegError:
        raise ValueError(f"it is damaged, or holds no {kind}") from None


def _opened(content: bytes) -> Any:
    # A playlist under a clip's name could otherwise make FFmpeg read other files or addresses.
    return av.open(io.BytesIO(content), "r", container_options={"protocol_whitelist": "none"})


def _played(clip: Any, kind: str) -> list[Any]:
    if not getattr(clip.streams, kind):
        raise ValueError(f"it holds no {kind}")
    return [*clip.streams.video[: kind == "video"], *clip.streams.audio[:1]]


def _suffix(clip: Any, streams: list[Any], kind: str) -> str:
    container = clip.format.name.split(",")[0]
    suffix, codecs = PLAYABLE.get((kind, container), ("", set()))
    for stream in streams:
        codec = stream.codec_context.codec.canonical_name if stream.codec_context else "a codec"
        if codec not in codecs:
            raise ValueError(f"it holds {codec} in {container}, which many browsers do not play")
        if codec == "h264" and (pixels := stream.codec_context.pix_fmt) not in (
            "yuv420p",
            "yuvj420p",
        ):
            raise ValueError(f"its pixel format is {pixels}, and browsers need yuv420p")
    return suffix


def _decode(clip: Any, streams: list[Any]) -> None:
    times = [frame.time or 0 for frame in clip.decode(streams)]
    if not times:
        raise ValueError("it is empty")
    # The last frame lasts too, and a header's duration may be an estimate.
    if len(times) > 2 and max(times) - min(times) + 0.25 < 0.6 * (clip.duration or 0) / 1e6:
        raise ValueError("it is cut off")


def _repacked(content: bytes, kind: str, suffix: str) -> bytes:
    """The same compressed sound and pictures in a new container."""
    packed, container = io.BytesIO(), {".m4a": "mp4"}.get(suffix, suffix[1:])
    with _opened(content) as clip, av.open(packed, "w", container) as copy:
        streams = {one: copy.add_stream_from_template(one, True) for one in _played(clip, kind)}
        for packet in clip.demux(list(streams)):
            if packet.size:
                packet.stream = streams[packet.stream]
                copy.mux(packet)
    return packed.getvalue()
