import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from MamaMiaLib import Box, MamaMiaError, Options
from MamaMiaLib.worker.messages import ProtocolError, encode

from support.exams import noise_exam, oblique_grid
from support.workers import decoded


def test_an_exam_travels_with_its_geometry():
    exam = noise_exam(oblique_grid(3)).stored_as("IRA")
    options = Options(box=Box.around((1, 2, 3), 4), hr=False)
    message = {"exam": exam, "options": options, "file": b"\x00\xff", "empty": b"", "text": "é"}
    read = decoded(b"".join(encode(message)))
    assert read["exam"].summary() == exam.summary()
    np.testing.assert_array_equal(read["exam"].grid.affine, exam.grid.affine)
    np.testing.assert_array_equal(read["exam"].subtraction.array, exam.subtraction.array)
    np.testing.assert_array_equal(read["options"].box.corners, options.box.corners)
    assert (read["file"], read["empty"], read["text"]) == (b"\x00\xff", b"", "é")


@pytest.mark.parametrize(("old", "new"), [(b"Box", b"eva"), (b"<f8", b"|O8")])
def test_only_known_classes_and_numbers_are_rebuilt(old, new):
    with pytest.raises(ProtocolError):
        decoded(b"".join(encode({"box": Box.around((1, 2, 3), 4)})).replace(old, new))


@given(st.integers(4, 400), st.integers(0, 255))
def test_a_garbled_frame_fails_in_a_known_way(position, byte):
    content = bytearray(b"".join(encode({"id": 1, "exam": noise_exam(oblique_grid(1))})))
    content[position] = byte
    try:
        assert isinstance(decoded(bytes(content)), dict)
    except (EOFError, MamaMiaError, ProtocolError):
        return
