"""The structs and constants that Python and the CUDA kernels share. Kernels include them as "records.cuh"."""

from gpulife.backends.head_starts import STEADINESS
from gpulife.backends.packed.layout import RECORD, record_type
from gpulife.backends.packed.tile_bitmaps import BAND_ROWS, SPREAD, TILE_ROWS
from gpulife.backends.packed.varying import DRAW, MOMENT
from gpulife.backends.samples import QUERY
from gpulife.circuit.emit.cuda import declaration

BLOCK_THREADS = 128

# What a launch of step.cu, rows.cu and sweep_step.cu is to do. A row job counts only the rows that it steps.
PASS = record_type(
    "top", "bottom", "band_rows", "dead_edge_height", "background", "next_background", "two", "half"
)
ROW_JOB = record_type("top", "rows", "band_rows")
BATCH_JOB = record_type("universes", "chosen", "parity", "generations", "slot")

_STRUCTS = {"Layout": RECORD, "Spread": SPREAD, "Query": QUERY, "Moment": MOMENT, "Draw": DRAW}
_STRUCTS |= {"Steadiness": STEADINESS}
_STRUCTS |= {"Pass": PASS, "RowJob": ROW_JOB, "BatchJob": BATCH_JOB}
_CONSTANTS = {"BLOCK_THREADS": BLOCK_THREADS, "TILE_ROWS": TILE_ROWS, "BAND_ROWS": BAND_ROWS}


def header() -> str:
    structs = [
        f"struct {name} {{ i64 {', '.join(record.names or ())}; }};" for name, record in _STRUCTS.items()
    ]
    return "\n".join([*structs, declaration(_CONSTANTS)])
