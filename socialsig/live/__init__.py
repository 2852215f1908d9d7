"""A camera and microphone, or a file played in real time, through the same processors as a recording."""

import lazy_loader

# The window's process imports this package, and hangs if PyAV is loaded before OpenCV's window.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
