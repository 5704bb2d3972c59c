import struct

import numpy as np
import pytest

import visword
from clips import moving_square, write_frames, write_video
from visword.readers.clips import Clip

FRAMES = moving_square(12, noise=0)[0]
KINDS = [("a.mp4", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v")]


def is_close(frames, expected):
    return np.shape(frames) == expected.shape and np.abs(np.subtract(frames, expected, dtype=int)).mean() < 8


def test_a_folder_comes_in_natural_order(tmp_path):
    assert np.array_equal(list(Clip(write_frames(tmp_path / "a", FRAMES))), FRAMES)


@pytest.mark.parametrize(("name", "codec"), [*KINDS, ("é 100%d.mov", "mp4v"), ("a.mts", "mp4v")])
def test_a_video_gives_its_rgb_frames_as_often_as_asked(tmp_path, name, codec):
    clip = Clip(write_video(tmp_path / name, FRAMES, codec))
    assert is_close(list(clip), FRAMES)
    assert is_close(list(clip), FRAMES)


def test_a_rotated_video_comes_upright(tmp_path):
    path = write_video(tmp_path / "phone.mp4", FRAMES)
    data = bytearray(path.read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)  # a quarter turn clockwise
    path.write_bytes(data)
    assert is_close(list(Clip(path)), np.rot90(FRAMES, -1, axes=(1, 2)))


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_a_cut_off_video_is_named(tmp_path, name, codec):
    path = write_video(tmp_path / name, FRAMES, codec)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(visword.ImageError, match=f"{name}.*cut off"):
        Clip(path)


def test_damage_in_the_middle_is_not_taken_for_the_end(tmp_path):
    path = write_video(tmp_path / "a.mp4", moving_square(40)[0])
    data = bytearray(path.read_bytes())
    third = data.index(b"moov") // 3
    data[third : 2 * third] = bytes(third)
    path.write_bytes(data)
    with pytest.raises(visword.ImageError, match=r"a\.mp4: the video is damaged after"):
        list(Clip(path))


@pytest.mark.parametrize("claim", [3, 40])
def test_the_count_in_a_header_is_not_trusted(tmp_path, claim, recwarn):
    path = write_video(tmp_path / "a.avi", FRAMES, "MJPG")
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, claim)
    path.write_bytes(data)
    clip = Clip(path)
    assert (clip.length, len(list(clip)), len(list(clip))) == (claim, 12, 12)
    assert ["a.avi: read 12 frames" in str(each.message) for each in recwarn] == [True] * (claim > 12)


def test_only_local_videos_reach_the_decoder(tmp_path, monkeypatch):
    write_video(tmp_path / "a.mp4", FRAMES)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    monkeypatch.setattr("cv2.VideoCapture", lambda *_: pytest.fail("opened"))
    with pytest.raises(visword.ImageError, match="not a video"):
        Clip(tmp_path / "list.mp4")
    with pytest.raises(visword.ImageError, match="Only local files"):
        Clip((tmp_path / "a.mp4").as_uri())


def test_a_frame_of_another_size_is_named(tmp_path):
    with pytest.raises(visword.ImageError, match=r"frame3.png: it has 48×30 pixels.*48×32"):
        list(Clip(write_frames(tmp_path / "a", [*FRAMES[:2], FRAMES[2, 2:]])))


@pytest.mark.parametrize("source", [[], FRAMES[0], FRAMES[:0], iter(FRAMES), None])
def test_what_is_no_clip_is_refused(source):
    with pytest.raises(visword.DataError, match="clip"):
        Clip(source)
