// Enough of CUDA to run the kernels on the host, for `cuda-emulated`. It is compiled in front of them.
//
// Each thread of a block is a fiber, which runs until it meets a shuffle or a barrier, or ends. Blocks run
// one after another, in an order that changes from launch to launch, since a GPU promises none. An index
// outside an Array, a shuffle or barrier that some threads miss, and arguments that do not fit the kernel's
// parameters all stop the launch with a message.

#define _XOPEN_SOURCE 700
#undef _FORTIFY_SOURCE  // it forbids jumping between stacks
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include <type_traits>
#include <utility>

#define GPULIFE_EMULATED
#define KERNEL static void
#define DEVICE inline
#define __shared__ static
#define __launch_bounds__(...)

static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
namespace {

enum class State { running, at_shuffle, at_barrier, finished };

struct Fiber {
    jmp_buf context;
    State state;
    unsigned shuffles;
    bool has_stack;
};

constexpr size_t STACK_BYTES = 1 << 19;
Fiber fibers[1024];
// Two sets, so that a lane may offer its next value before the others have read its last.
unsigned long long offered[2][1024];
jmp_buf scheduler;
void (*thread_body)();
char fault[256];

inline void suspend(State state) {
    Fiber& fiber = fibers[threadIdx.x];
    fiber.state = state;
    if (!_setjmp(fiber.context)) _longjmp(scheduler, 1);
}

void run_threads_for_ever() {
    for (;;) {
        thread_body();
        suspend(State::finished);
    }
}

__attribute__((noinline)) void start_fiber() {
    static ucontext_t context;
    static void* stacks[1024];
    void*& stack = stacks[threadIdx.x];
    if (!stack) stack = malloc(STACK_BYTES);
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&context, run_threads_for_ever, 0);
    fibers[threadIdx.x].has_stack = true;
    setcontext(&context);
}

__attribute__((noinline)) void resume(unsigned thread) {
    threadIdx.x = thread;
    if (_setjmp(scheduler)) return;
    if (fibers[thread].has_stack) _longjmp(fibers[thread].context, 1);
    start_fiber();
}

[[noreturn]] __attribute__((noinline, unused)) void stop(const char* format, long long first, long long second) {
    const int length = snprintf(fault, sizeof fault, "block %u, thread %u: ", blockIdx.x, threadIdx.x);
    snprintf(fault + length, sizeof fault - length, format, first, second);
    _longjmp(scheduler, 1);
}

// Runs a warp until it ends or meets a barrier. Returns how many of its threads wait there.
unsigned run_warp(unsigned first) {
    for (;;) {
        unsigned shuffling = 0, waiting = 0;
        for (unsigned thread = first; thread < first + 32 && !*fault; ++thread) {
            if (fibers[thread].state != State::finished) resume(thread);
            shuffling += fibers[thread].state == State::at_shuffle;
            waiting += fibers[thread].state == State::at_barrier;
        }
        if (!*fault && shuffling % 32)
            snprintf(fault, sizeof fault, "only %u lanes of a warp reached a shuffle", shuffling);
        if (*fault || !shuffling) return waiting;
    }
}

void run_block() {
    for (unsigned thread = 0; thread < blockDim.x; ++thread)
        fibers[thread].state = State::running, fibers[thread].shuffles = 0;
    for (unsigned waiting = blockDim.x; waiting && !*fault;) {
        waiting = 0;
        for (unsigned first = 0; first < blockDim.x; first += 32) waiting += run_warp(first);
        if (!*fault && waiting % blockDim.x)
            snprintf(fault, sizeof fault, "only %u threads reached a barrier", waiting);
    }
}

// Offers a value to the warp, and returns all 32 once every lane has offered one.
template <class T>
const unsigned long long* exchange(unsigned mask, T value) {
    if (mask != 0xFFFFFFFFu) stop("a shuffle's mask is %lld, not %lld", mask, 0xFFFFFFFFu);
    unsigned long long* values = offered[fibers[threadIdx.x].shuffles++ % 2];
    values[threadIdx.x] = value;
    suspend(State::at_shuffle);
    return values + threadIdx.x / 32 * 32;
}

}  // namespace

// An argument as Python passes it. Arrays of device memory have a size in bytes, and values have none.
struct Argument {
    void* data;
    long long item_bytes, array_bytes;
};

}  // namespace emulator

template <class T>
struct Array {
    T* data;
    long long size, start;

    T& operator[](long long index) const {
        index += start;
        if (index < 0 || index >= size) emulator::stop("index %lld is outside an array of %lld", index, size);
        return data[index];
    }
    Array operator+(long long offset) const { return {data, size, start + offset}; }
    operator Array<const T>() const { return {data, size, start}; }
};

namespace emulator {
namespace {

template <class T>
struct Parameter {
    static bool fits(const Argument& given) { return given.array_bytes < 0 && given.item_bytes == sizeof(T); }
    static T from(const Argument& given) { return *static_cast<const T*>(given.data); }
};

template <class T>
struct Parameter<Array<T>> {
    // A buffer of u32 may be read as u64 or as structs, if it is aligned for that.
    static bool fits(const Argument& given) {
        const bool is_widened = sizeof(T) >= 8 && given.item_bytes == 4 && !std::is_signed_v<T>;
        const bool is_aligned = size_t(given.data) % alignof(T) == 0;
        return given.array_bytes >= 0 && (given.item_bytes == sizeof(T) || is_widened) && is_aligned;
    }
    static Array<T> from(const Argument& given) {
        return {static_cast<T*>(given.data), given.array_bytes / (long long)sizeof(T), 0};
    }
};

template <class... P, size_t... I>
void bind(void (*kernel)(P...), const Argument* arguments, std::index_sequence<I...>) {
    static void (*bound_kernel)(P...);
    static const Argument* bound;
    bound_kernel = kernel, bound = arguments;
    thread_body = [] { bound_kernel(Parameter<P>::from(bound[I])...); };
    const auto refuse = [](size_t i) { snprintf(fault, sizeof fault, "argument %zu does not fit its parameter", i); };
    ((Parameter<P>::fits(arguments[I]) ? void() : refuse(I)), ...);
}

// Returns what went wrong, or an empty string.
template <class... P>
const char* launch(void (*kernel)(P...), unsigned blocks, unsigned threads, const Argument* arguments, size_t count) {
    if (count != sizeof...(P)) return "wrong number of arguments";
    if (*fault) for (Fiber& fiber : fibers) fiber.has_stack = false;  // they stopped in the middle of a kernel
    *fault = 0;
    bind(kernel, arguments, std::index_sequence_for<P...>());
    gridDim.x = blocks, blockDim.x = threads;
    static unsigned launches;
    const unsigned order = ++launches % 3;
    for (unsigned block = 0; block < blocks && !*fault; ++block) {
        const unsigned from_both_ends = block % 2 ? block / 2 : blocks - 1 - block / 2;
        blockIdx.x = order == 0 ? block : order == 1 ? blocks - 1 - block : from_both_ends;
        run_block();
    }
    return fault;
}

}  // namespace
}  // namespace emulator

#define EXPORT_KERNEL(name)                                                                              \
    extern "C" const char* launch_##name(unsigned blocks, unsigned threads, void* arguments, size_t count) { \
        return emulator::launch(::name, blocks, threads, static_cast<emulator::Argument*>(arguments), count); \
    }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) { return T(emulator::exchange(mask, value)[lane & 31]); }

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) { return __shfl_sync(mask, value, threadIdx.x ^ bits); }

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
    return __shfl_sync(mask, value, threadIdx.x - (threadIdx.x % 32 >= distance ? distance : 0));
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned distance) {
    return __shfl_sync(mask, value, threadIdx.x + (threadIdx.x % 32 + distance < 32 ? distance : 0));
}

inline unsigned __ballot_sync(unsigned mask, bool vote) {
    const unsigned long long* votes = emulator::exchange(mask, vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; ++lane) bits |= unsigned(votes[lane]) << lane;
    return bits;
}

inline void __syncwarp() { emulator::exchange(0xFFFFFFFFu, 0); }
inline void __syncthreads() { emulator::suspend(emulator::State::at_barrier); }

template <class T>
void prefetch(Array<T> address) { address[0]; }

template <class T>
T __ldg(const T* address) { return *address; }

inline int __ffs(unsigned value) { return __builtin_ffs(value); }
inline int __popc(unsigned value) { return __builtin_popcount(value); }
inline int __popcll(unsigned long long value) { return __builtin_popcountll(value); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned bits) {
    return ((unsigned long long)high << 32 | low) << (bits & 31) >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned bits) {
    return ((unsigned long long)high << 32 | low) >> (bits & 31);
}

template <class T>
T atomicAdd(T* address, std::common_type_t<T> value) { return std::exchange(*address, *address + value); }

template <class T>
T atomicOr(T* address, std::common_type_t<T> value) { return std::exchange(*address, *address | value); }

template <int TABLE>
inline unsigned lop3(unsigned a, unsigned b, unsigned c) {
    const auto of_c = [c](int pair) { return (pair & 2 ? c : 0) | (pair & 1 ? ~c : 0); };
    const auto choose = [](unsigned by, unsigned one, unsigned zero) { return zero ^ (by & (one ^ zero)); };
    return choose(a, choose(b, of_c(TABLE >> 6), of_c(TABLE >> 4)), choose(b, of_c(TABLE >> 2), of_c(TABLE)));
}
