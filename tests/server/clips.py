"""Short sounds and videos, in any codec."""

import av
import numpy as np

USUAL = {".wav": "pcm_s16le", ".mp3": "libmp3lame", ".ogg": "libopus", ".flac": "flac"}
USUAL |= {".m4a": "aac", ".mp4": "libx264", ".webm": "libvpx"}


def write_clip(path, codec=None, seconds=0.3, tags=(), pixels="yuv420p", turn=0, options=None):
    with av.open(str(path), "w", options=options) as clip:
        clip.metadata.update(tags)
        codec = codec or USUAL[path.suffix.lower()]
        if path.suffix in (".mp4", ".webm"):
            stream = clip.add_stream(codec, 25, width=64, height=48, pix_fmt=pixels)
            if turn:
                stream.set_display_rotation(turn)
            rng = np.random.default_rng(0)
            pictures = rng.integers(256, size=(round(25 * seconds), 48, 64, 3), dtype=np.uint8)
            frames = [av.VideoFrame.from_ndarray(one, "rgb24") for one in pictures]
        else:
            stream = clip.add_stream(codec, 48_000, layout="mono")
            wave = 3000 * np.sin(np.arange(round(48_000 * seconds)) / 20)
            frames = [av.AudioFrame.from_ndarray(wave.astype(np.int16)[None], "s16", "mono")]
            frames[0].sample_rate, frames[0].pts = 48_000, 0
        for frame in [*frames, None]:
            clip.mux(stream.encode(frame))
    return path
