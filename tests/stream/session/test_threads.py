import sys

from mclnn.stream.session.threads import allow_for_readers


def test_the_switch_interval_grows_for_hundreds_of_readers_and_stays_for_a_few():
    before = sys.getswitchinterval()
    sys.setswitchinterval(0.005)
    try:
        allow_for_readers(16)
        assert sys.getswitchinterval() == 0.005
        allow_for_readers(800)
        allow_for_readers(1)
        assert sys.getswitchinterval() > 0.1
    finally:
        sys.setswitchinterval(before)
