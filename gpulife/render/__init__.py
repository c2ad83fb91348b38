"""From cells to pixels, and from pixels to files. Nothing here uses OpenGL or needs a display."""

from gpulife.render.pictures import render, thumbnail_png

__all__ = ["render", "thumbnail_png"]
