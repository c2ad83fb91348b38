"""Whether CUDA works here, and if not, what to do about it."""

from functools import cache
from importlib.util import find_spec

from gpulife.backends.cuda.cupy_cache import import_cupy
from gpulife.errors import BackendError, InputError, summary
from gpulife.nvidia import driver_library, find_driver

NO_DRIVER = "no NVIDIA driver is installed"


@cache
def _setup_problem() -> str | None:
    driver = find_driver()
    if driver is None:
        return NO_DRIVER
    if not driver.capabilities:
        return "the NVIDIA driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES"
    if driver.extra is None:
        return f"the NVIDIA driver runs only CUDA {driver.cuda}: update it to version 525 or later"
    if find_spec("cupy") is None:
        version = driver.extra.removeprefix("cuda")
        wheels = f'cupy-cuda{version}x "cuda-toolkit[nvrtc,cudart]=={version}.*" "cuda-bindings=={version}.*"'
        return (
            f'CuPy is not installed: pip install ".[{driver.extra}]" in a checkout, or pip install {wheels}'
        )
    return None


def _cupy_problem(error: Exception) -> str:
    driver = find_driver()
    return (
        f"CuPy cannot run a kernel ({summary(error)}); "
        f"this driver needs gpulife's {driver and driver.extra} extra, and no other CuPy beside it"
    )


@cache
def _kernel_problem() -> str | None:
    # CuPy imports with no usable GPU or compiler, so only running a kernel tells.
    try:
        from gpulife.backends.cuda.gpu import current_gpu

        gpu = current_gpu()
        answer = gpu.xp.zeros(1, "uint32")
        gpu.launch_grid_stride("storage.cu", "probe", 1, answer)
        return None if gpu.to_host(answer)[0] == 1 else "a test kernel gave a wrong result"
    except Exception as error:
        return _cupy_problem(error)


def cuda_problem() -> str | None:
    return _setup_problem() or _kernel_problem()


@cache
def why_not_for_small_jobs() -> str:
    """Found without waking the driver, which can take longer than the job."""
    return "a grid this small is faster there" if driver_library() else NO_DRIVER


def _require(problem: str | None) -> None:
    if problem:
        raise BackendError(f"the cuda backend does not work here: {problem}")


def require_cuda() -> None:
    _require(cuda_problem())


@cache
def gpu_count() -> int:
    driver = find_driver()
    return len(driver.capabilities) if driver else 0


def select_gpu(number: int) -> None:
    """Use this GPU from now on, in this thread. As with a CuPy array, a grid's GPU must be current."""
    _require(_setup_problem())
    if number not in range(gpu_count()):
        raise InputError(f"there is no GPU {number}: they are numbered 0 to {gpu_count() - 1}")
    try:
        import_cupy().cuda.Device(number).use()
    except Exception as error:
        _require(_cupy_problem(error))
