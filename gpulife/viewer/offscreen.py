"""An OpenGL context with no display, in which `Screen` can be tested and timed on a server's GPU."""

import contextlib
from collections.abc import Iterator
from typing import Any

from OpenGL import EGL as egl
from OpenGL import GL as gl
from OpenGL.EGL.EXT.device_base import eglQueryDevicesEXT
from OpenGL.EGL.EXT.platform_base import eglGetPlatformDisplayEXT
from OpenGL.EGL.EXT.platform_device import EGL_PLATFORM_DEVICE_EXT

from gpulife.viewer import DisplayError

_MOST_DEVICES = 32


def _attributes(*values: int) -> Any:
    return (egl.EGLint * (len(values) + 1))(*values, egl.EGL_NONE)


def _display(vendor: str) -> Any:
    devices, count = (egl.EGLDeviceEXT * _MOST_DEVICES)(), egl.EGLint()
    eglQueryDevicesEXT(_MOST_DEVICES, devices, count)
    for device in devices[: count.value]:
        with contextlib.suppress(egl.EGLError):
            display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, None)
            if (
                egl.eglInitialize(display, None, None)
                and vendor in egl.eglQueryString(display, egl.EGL_VENDOR).decode()
            ):
                return display
    raise DisplayError(f"EGL has no working {vendor or 'graphics'} device")


@contextlib.contextmanager
def offscreen(width: int, height: int, vendor: str = "") -> Iterator[None]:
    """A current context and a bound framebuffer, on the first device whose vendor's name holds this text."""
    display, config, count = _display(vendor), egl.EGLConfig(), egl.EGLint()
    wanted = _attributes(
        egl.EGL_SURFACE_TYPE, egl.EGL_PBUFFER_BIT, egl.EGL_RENDERABLE_TYPE, egl.EGL_OPENGL_BIT
    )
    egl.eglChooseConfig(display, wanted, config, 1, count)
    egl.eglBindAPI(egl.EGL_OPENGL_API)
    version = _attributes(egl.EGL_CONTEXT_MAJOR_VERSION, 3, egl.EGL_CONTEXT_MINOR_VERSION, 3)
    context = egl.eglCreateContext(display, config, egl.EGL_NO_CONTEXT, version)
    egl.eglMakeCurrent(display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, context)
    try:
        storage = gl.glGenRenderbuffers(1)
        gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, storage)
        gl.glRenderbufferStorage(gl.GL_RENDERBUFFER, gl.GL_RGBA8, width, height)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, gl.glGenFramebuffers(1))
        gl.glFramebufferRenderbuffer(gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_RENDERBUFFER, storage)
        yield
    finally:
        egl.eglMakeCurrent(display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, egl.EGL_NO_CONTEXT)
        egl.eglDestroyContext(display, context)
        egl.eglTerminate(display)
