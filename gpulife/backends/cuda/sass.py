"""Compiling kernels with no GPU, and reading what they cost from their machine code.

This needs the `test` extra: NVRTC's Python bindings, and cuobjdump with nvdisasm.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpulife.backends.cuda.device import BLOCK_THREADS, NVRTC_OPTIONS, Device, Kernel
from gpulife.backends.words import Array
from gpulife.errors import BackendError

ARCHITECTURES = (75, 80, 89, 90, 120)

# Whatever is not known to issue elsewhere counts against the integer ALU.
_NOT_ALU = re.compile(
    r"IMAD|FFMA|HFMA2|FMUL|FADD|MUFU|I2F|F2I|SHFL|LD|ST|ATOM|RED|S2U?R|R2UR|U[A-Z]|BRA|BS|BAR|WARPSYNC|CALL|RET|EXIT|NOP"
)


class Instruction(NamedTuple):
    address: int
    opcode: str
    operands: str


def alu_count(instructions: list[Instruction]) -> int:
    return sum(not _NOT_ALU.match(instruction.opcode) for instruction in instructions)


class Listing(Kernel):
    """A compiled kernel that can be read, but not run."""

    def __init__(self, sass: str, resources: str) -> None:
        found = re.findall(r"/\*([0-9a-f]{4,})\*/\s+(?:@!?\w+\s+)?([A-Z][\w.]*)([^;]*);", sass)
        self.instructions = [Instruction(int(at, 16), opcode, rest.strip()) for at, opcode, rest in found]
        usage = {name: int(amount) for name, amount in re.findall(r"(\w+):(\d+)", resources)}
        self.registers, self.spilled_bytes = usage["REG"], usage["STACK"] + usage["LOCAL"]
        self.blocks_per_multiprocessor = min(16, 2**16 // (BLOCK_THREADS * -(-self.registers // 8) * 8))

    def loops(self) -> list[list[Instruction]]:
        """The innermost loops, longest first."""
        jumps = [
            (int(target[0], 16), instruction.address)
            for instruction in self.instructions
            if instruction.opcode.startswith("BRA")
            and (target := re.search("0x[0-9a-f]+$", instruction.operands))
        ]
        # Out-of-line code, such as that for a diverged shuffle, follows the last EXIT and jumps back.
        end = max(instruction.address for instruction in self.instructions if instruction.opcode == "EXIT")
        spans = [(start, stop) for start, stop in jumps if start < stop < end]
        inner = [a for a in spans if not any(a != b and a[0] <= b[0] and b[1] <= a[1] for b in spans)]
        loops = [
            [each for each in self.instructions if start <= each.address <= stop] for start, stop in inner
        ]
        return sorted(loops, key=len, reverse=True)

    def launch(self, blocks: int, threads: int, arguments: tuple[Any, ...]) -> None:
        raise BackendError("a listing cannot be run")


class Cost(NamedTuple):
    """What a CUDA stepper's `cost()` gives on a `PaperDevice`."""

    alu: float  # all the kernel's ALU instructions, for each 32 kept cells and generation
    memory: float  # bytes to and from device memory for the same
    kernel: Listing


def compile_cubin(source: str, architecture: int) -> bytes:
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], [])
    try:
        options = [option.encode() for option in (*NVRTC_OPTIONS, f"--gpu-architecture=sm_{architecture}")]
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
            log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
            nvrtc.nvrtcGetProgramLog(program, log)
            raise BackendError(f"NVRTC could not compile for sm_{architecture}: {log.decode()}")
        cubin = b" " * nvrtc.nvrtcGetCUBINSize(program)[1]
        nvrtc.nvrtcGetCUBIN(program, cubin)
        return cubin
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def disassemble(cubin: bytes, name: str) -> Listing:
    wheels = find_spec("nvidia")
    folders = [
        str(Path(root, "cu13", "bin")) for root in (wheels and wheels.submodule_search_locations) or ()
    ]
    search = os.pathsep.join([*folders, os.environ.get("PATH", "")])
    if not (tool := shutil.which("cuobjdump", path=search)):
        raise BackendError("cuobjdump is missing: install gpulife's test extra")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cubin")
        path.write_bytes(cubin)
        command = [tool, "--function", name, "--dump-sass", "--dump-resource-usage", str(path)]
        text = subprocess.check_output(command, text=True, env={**os.environ, "PATH": search})
    return Listing(text, next(line for line in text.splitlines() if "REG:" in line))


class PaperDevice(Device):
    """An H100 SXM that compiles kernels, for any architecture, and runs none."""

    xp = np
    name = "H100 SXM"
    multiprocessors = 132
    clock = 1.98e9
    copy_rate = 3.0e12  # bytes read and written a second

    def __init__(self, architecture: int = 90) -> None:
        super().__init__()
        self.architecture = architecture

    def predicted_rate(self, cost: Cost) -> float:
        """Cell updates a second, if the busier of the ALU and the memory never waits."""
        return min(self.operation_rate / cost.alu, 32 * self.copy_rate / cost.memory)

    def _compile(self, source: str) -> Callable[[str], Kernel]:
        cubin = compile_cubin(source, self.architecture)
        return lambda name: disassemble(cubin, name)

    def free_memory(self) -> int:
        return 0

    def allocate(self, size: int) -> Array:
        raise BackendError("a device on paper has no memory")

    def to_host(self, array: Array) -> np.ndarray:
        return np.asarray(array)

    def synchronize(self) -> None:
        """Nothing runs."""
