"""A file's time trails the clock by up to one tick of its file system."""

_TICK_SECONDS = 0.02
_COARSE_TICK_SECONDS = 2


def may_be_after(file_time: float, moment: float) -> bool:
    """A time in whole seconds is taken to come from a disk that keeps no finer one, such as FAT."""
    tick = _COARSE_TICK_SECONDS if file_time % 1 == 0 else _TICK_SECONDS
    return file_time + tick > moment
