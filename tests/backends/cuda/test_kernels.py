"""The CUDA source compiles for every supported card, and costs what is promised."""

import pytest

from gpulife import parse_rule
from gpulife.backends.cuda.device import kernel_source
from gpulife.backends.cuda.sass import ARCHITECTURES, CompileOnlyDevice, compile_cubin
from gpulife.backends.cuda.sparse_planes import plane_variant
from gpulife.backends.cuda.variants import Circuit, Variant
from gpulife.backends.cuda.varying import draw_variant
from gpulife.backends.cuda.windows import window_constants
from gpulife.backends.packed.choice import choose_stepper
from gpulife.files import KERNELS
from gpulife.rules import Topology

pytest.importorskip("cuda.bindings.nvrtc", reason="needs NVRTC, which has wheels for Linux and Windows only")

WITHOUT_VARIANTS = [
    path.name
    for path in sorted(KERNELS.glob("*.cu"))
    if "// variant" not in kernel_source(path.name, "// variant")
]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_kernel_compiles(architecture):
    life, bounded, solid = (
        Circuit.of(parse_rule(rule), dead_edges)
        for rule, dead_edges in [("B3/S23", False), ("B03/S23", True), ("3D5..7/6", False)]
    )
    variants = life.text(Variant(16)), bounded.text(Variant(6, multiplies=True)), solid.text(Variant(1))
    for source in [
        *map(kernel_source, WITHOUT_VARIANTS),
        kernel_source("sparse_plane.cu", plane_variant(parse_rule("345/2/4"))),
        *(
            kernel_source("draws.cu", draw_variant(7 * (action > 0), action, 2, action == 2))
            for action in range(3)
        ),
        *(kernel_source("step.cu", text) for text in variants),
        kernel_source("windows.cu", window_constants(16) + variants[1]),
        kernel_source("windows.cu", window_constants(64) + variants[2]),
    ]:
        assert compile_cubin(source, architecture).startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("rule", "size", "most"),
    [
        ("B3/S23", (65536, 65536), 9.6),
        ("B3/S23", (65521, 60013), 9.6),
        ("B1358/S02467", (65536, 65536), 17),
    ],
)
def test_instructions_for_each_kept_word(rule, size, most):
    stepper = choose_stepper(CompileOnlyDevice(), parse_rule(rule), Topology("torus", *size), range(size[1]))
    cost = stepper.cost()
    assert stepper.circuit.gates < cost.alu <= most
    assert cost.kernel.spilled_bytes == 0


@pytest.mark.parametrize(("rule", "least"), [("B3/S23~update=0.37", 3.6e12), ("B3/S23~noise=0.0001", 8e12)])
def test_the_predicted_speed_of_chance(rule, least):
    device = CompileOnlyDevice()
    cost = choose_stepper(device, parse_rule(rule), Topology("torus", 65536, 65536), range(65536)).cost()
    assert device.predicted_rate(cost) > least
    assert [draw.kernel.spilled_bytes for draw in cost.others] == [0]
