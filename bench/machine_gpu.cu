// The benchmark on a GPU. A time is that of a replayed graph of calls, with the gaps between kernels.
#include "gpu.cuh"
#include "scan_probe.h"

#include <algorithm>
#include <cuda.h>
#include <dlfcn.h>
#include <iterator>

cudaStream_t bench_stream;
void *bench_scratch;

namespace {

constexpr int THREADS = 256, BLOCKS = 1024, ALL_THREADS = THREADS * BLOCKS;

__device__ int64_t thread_number() {
    return blockIdx.x * THREADS + threadIdx.x;
}

__global__ void fill_words(tm_dtype dtype, bool is_positive, uint64_t *words, int64_t count) {
    for (int64_t i = thread_number(); i < count; i += ALL_THREADS)
        words[i] = random_word(dtype, is_positive, i);
}

void fill(tm_dtype dtype, bool is_positive, void *memory, int64_t words) {
    fill_words<<<BLOCKS, THREADS, 0, bench_stream>>>(dtype, is_positive, (uint64_t *)memory, words);
    CHECK(cudaGetLastError());
}

// A thread tallies one of `parts` interleaved parts of a group.
__global__ void tally_parts(const __grid_constant__ probe p, int64_t parts, tally *tallies) {
    int64_t i = thread_number();
    if (i < parts * p.groups.count)
        tallies[i] = tally_group(&p, i / parts, i % parts, parts);
}

// A thread judges whole outputs, from the tallies if there are any.
__global__ void judge(const __grid_constant__ probe p, int64_t parts, const tally *tallies, unsigned *wrong) {
    for (int64_t i = thread_number(); i < p.outputs.count; i += ALL_THREADS) {
        tally total = empty_tally();
        for (int64_t part = 0; part < parts; part++)
            merge_tally(&total, tallies[i * parts + part]);
        if (!(parts ? reduction_is_right(&p, i, total) : output_is_right(&p, i)))
            atomicAdd(wrong, 1);
    }
}

// A thread judges an output whose segment is short, and the block then takes the others in turn.
__global__ void judge_segments(const __grid_constant__ probe p, unsigned *wrong) {
    constexpr int SHORT_LENGTH = 4096;
    __shared__ tally tallies[THREADS];
    for (int64_t first = blockIdx.x * THREADS; first < p.outputs.count; first += ALL_THREADS) {
        const auto is_long = [&](int64_t i) {
            return i < p.outputs.count && group_length(&p, i) > SHORT_LENGTH;
        };
        const int64_t mine = first + threadIdx.x;
        tally total = mine < p.outputs.count && !is_long(mine) ? tally_group(&p, mine, 0, 1) : empty_tally();
        for (int64_t i = first, end = first + THREADS * !!__syncthreads_or(is_long(mine)); i < end; i++) {
            if (!is_long(i))
                continue;
            tallies[threadIdx.x] = tally_group(&p, i, threadIdx.x, THREADS);
            __syncthreads();
            for (int part = 0; i == mine && part < THREADS; part++)
                merge_tally(&total, tallies[part]);
            __syncthreads();
        }
        if (mine < p.outputs.count && !reduction_is_right(&p, mine, total))
            atomicAdd(wrong, 1);
    }
}

__global__ void tally_scan_parts(const __grid_constant__ probe p, int64_t parts, scan_tally *tallies) {
    int64_t i = thread_number();
    scan_tally t = empty_scan_tally(p.op);
    if (parts > 1 && i < parts * p.groups.count) {
        follow_part(&p, i / parts, i % parts, parts, &t, false);
        tallies[i] = t;
    }
}

__global__ void judge_scan(const __grid_constant__ probe p, int64_t parts, const scan_tally *tallies,
                           unsigned *wrong) {
    for (int64_t i = thread_number(); i < parts * p.groups.count; i += ALL_THREADS) {
        scan_tally t = empty_scan_tally(p.op);
        for (int64_t earlier = i - i % parts; earlier < i; earlier++)
            append_scan_tally(p.op, &t, tallies[earlier]);
        if (int64_t count = follow_part(&p, i / parts, i % parts, parts, &t, true))
            atomicAdd(wrong, (unsigned)count);
    }
}

int64_t count_wrong(const probe *p) {
    tally *tallies = (tally *)bench_scratch;
    unsigned *counter = (unsigned *)(tallies + ALL_THREADS), wrong;
    int64_t parts = std::min<int64_t>({ALL_THREADS / p->groups.count, p->positions.count / 16, 1 << 16});
    CHECK(cudaMemsetAsync(counter, 0, sizeof *counter, bench_stream));
    if (is_scan_kind(p->op)) {
        static_assert(sizeof(scan_tally) <= sizeof(tally));
        parts = std::clamp<int64_t>(parts, 1, 1 << 13);
        tally_scan_parts<<<BLOCKS, THREADS, 0, bench_stream>>>(*p, parts, (scan_tally *)tallies);
        judge_scan<<<BLOCKS, THREADS, 0, bench_stream>>>(*p, parts, (scan_tally *)tallies, counter);
    } else if (p->indices.offsets) {
        judge_segments<<<BLOCKS, THREADS, 0, bench_stream>>>(*p, counter);
    } else {
        parts = p->indices.order ? 0 : parts;
        tally_parts<<<BLOCKS, THREADS, 0, bench_stream>>>(*p, parts, tallies);
        judge<<<BLOCKS, THREADS, 0, bench_stream>>>(*p, parts, tallies, counter);
    }
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpyAsync(&wrong, counter, sizeof wrong, cudaMemcpyDeviceToHost, bench_stream));
    CHECK(cudaStreamSynchronize(bench_stream));
    return wrong;
}

// Each block reads LOADS vectors a thread, and writes `share` vectors of the output.
template <int LOADS>
__global__ void stream_vectors(const uint4 *x, int64_t x_count, uint4 *y, int64_t y_count, int share) {
    uint4 loaded[LOADS], mixed = {};
    for (int i = 0; i < LOADS; i++) {
        int64_t index = ((int64_t)blockIdx.x * LOADS + i) * THREADS + threadIdx.x;
        loaded[i] = index < x_count ? __ldg(x + index) : mixed;
    }
    for (const uint4 &v : loaded)
        mixed = {mixed.x ^ v.x, mixed.y ^ v.y, mixed.z ^ v.z, mixed.w ^ v.w};
    for (int i = threadIdx.x; i < share; i += THREADS)
        if ((int64_t)blockIdx.x * share + i < y_count)
            y[(int64_t)blockIdx.x * share + i] = mixed;
    if ((mixed.x ^ mixed.y) == 0x9e3779b9 && (mixed.z ^ mixed.w) == 0x7f4a7c15) // keeps every load alive
        y[0] = mixed;
}

void (*const stream_kernels[])(const uint4 *, int64_t, uint4 *, int64_t, int) = {
    stream_vectors<1>, stream_vectors<2>, stream_vectors<4>, stream_vectors<8>};

void stream(int variant, const void *x, int64_t x_bytes, void *y, int64_t y_bytes) {
    int64_t x_count = x_bytes / 16, y_count = y_bytes / 16;
    int64_t blocks = (std::max<int64_t>({x_count, y_count, 1}) - 1) / (THREADS << variant) + 1;
    int share = (int)((y_count + 8 * blocks - 1) / (8 * blocks) * 8); // whole 128-byte lines
    stream_kernels[variant]<<<blocks, THREADS, 0, bench_stream>>>((const uint4 *)x, x_count, (uint4 *)y,
                                                                  y_count, share);
    CHECK(cudaGetLastError());
}

cudaGraph_t capture(series s, int calls) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(bench_stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < calls; i++)
        s.call(s.state, i);
    CHECK(cudaStreamEndCapture(bench_stream, &graph));
    return graph;
}

double time_series(series s, int calls) {
    constexpr int REPLAYS = 5;
    cudaGraph_t graph = capture(s, calls);
    cudaGraphExec_t executable;
    cudaEvent_t marks[REPLAYS + 1];
    CHECK(cudaGraphInstantiate(&executable, graph));
    for (cudaEvent_t &mark : marks) {
        CHECK(cudaEventCreate(&mark));
        CHECK(cudaGraphLaunch(executable, bench_stream));
        CHECK(cudaEventRecord(mark, bench_stream));
    }
    CHECK(cudaStreamSynchronize(bench_stream));
    float milliseconds[REPLAYS];
    for (int i = 0; i < REPLAYS; i++)
        CHECK(cudaEventElapsedTime(&milliseconds[i], marks[i], marks[i + 1]));
    for (cudaEvent_t mark : marks)
        CHECK(cudaEventDestroy(mark));
    CHECK(cudaGraphExecDestroy(executable));
    CHECK(cudaGraphDestroy(graph));
    std::sort(milliseconds, milliseconds + REPLAYS);
    return 1000.0 * milliseconds[REPLAYS / 2] / calls;
}

template <typename Function>
Function *driver_function(const char *name) {
    return reinterpret_cast<Function *>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

// The kernels and arguments of one captured call, to launch again with nothing in between.
struct BareLaunches {
    static constexpr size_t MOST = 32;
    CUDA_KERNEL_NODE_PARAMS kernels[MOST];
    CUlaunchAttribute clusters[MOST] = {};
    size_t count = MOST;
};

// Without its clusters, such a kernel would fault.
void launch_clusters(const CUDA_KERNEL_NODE_PARAMS &k, CUlaunchAttribute clusters) {
    static const auto launch = driver_function<decltype(cuLaunchKernelEx)>("cuLaunchKernelEx");
    const CUlaunchConfig config = {k.gridDimX,  k.gridDimY,       k.gridDimZ,   k.blockDimX, k.blockDimY,
                                   k.blockDimZ, k.sharedMemBytes, bench_stream, &clusters,   1};
    CHECK((cudaError_t)launch(&config, k.func, k.kernelParams, nullptr));
}

void launch_bare(const void *state, int) {
    static const auto launch = driver_function<decltype(cuLaunchKernel)>("cuLaunchKernel");
    const BareLaunches *bare = (const BareLaunches *)state;
    for (size_t i = 0; i < bare->count; i++) {
        const CUDA_KERNEL_NODE_PARAMS &k = bare->kernels[i];
        if (bare->clusters[i].value.clusterDim.y > 1)
            launch_clusters(k, bare->clusters[i]);
        else
            CHECK((cudaError_t)launch(k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY,
                                      k.blockDimZ, k.sharedMemBytes, bench_stream, k.kernelParams, nullptr));
    }
}

double host_time(series s, int index) {
    double start = microseconds_now();
    s.call(s.state, index);
    return microseconds_now() - start;
}

// Calls and bare launches alternate, as the driver's own time drifts. They swap places from round to round,
// and a round is too short to fill the launch queue.
double median_excess(series calls, series bare) {
    constexpr int ROUNDS = 12, PAIRS = 10;
    double excess[ROUNDS * PAIRS];
    for (int round = 0; round < ROUNDS; round++) {
        calls.call(calls.state, PAIRS - 1);
        for (int i = 0; i < PAIRS; i++) {
            double before = round % 2 ? host_time(bare, i) : 0, ours = host_time(calls, i);
            excess[round * PAIRS + i] = ours - (round % 2 ? before : host_time(bare, i));
        }
        CHECK(cudaStreamSynchronize(bench_stream));
    }
    std::sort(std::begin(excess), std::end(excess));
    return excess[std::size(excess) / 2];
}

double host_overhead(series s) {
    static const auto read_node =
        driver_function<decltype(cuGraphKernelNodeGetParams)>("cuGraphKernelNodeGetParams_v2");
    static const auto read_attribute =
        driver_function<decltype(cuGraphKernelNodeGetAttribute)>("cuGraphKernelNodeGetAttribute");
    BareLaunches launches;
    cudaGraphNode_t nodes[BareLaunches::MOST];
    cudaGraph_t graph = capture(s, 1);
    CHECK(cudaGraphGetNodes(graph, nodes, &launches.count));
    for (size_t i = 0; i < launches.count; i++) {
        CUlaunchAttribute &clusters = launches.clusters[i];
        clusters.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
        CHECK((cudaError_t)read_node(nodes[i], &launches.kernels[i]));
        CHECK((cudaError_t)read_attribute(nodes[i], clusters.id, &clusters.value));
    }
    double excess = median_excess(s, {launch_bare, &launches});
    CHECK(cudaGraphDestroy(graph));
    return excess;
}

} // namespace

bool open_gpu(machine *m) {
    *m = {};
    if (tm_context_create_cuda(0, nullptr, &m->context) != TM_OK)
        return false;
    cudaDeviceProp properties;
    CHECK(cudaGetDeviceProperties(&properties, 0));
    CHECK(cudaStreamCreate(&bench_stream));
    CHECK(cudaMalloc(&bench_scratch, SCRATCH_BYTES));
    require_ok(tm_context_set_stream(m->context, bench_stream));
    m->name = format_phrase("%s", properties.name);
    m->cold_bytes = 6 * (int64_t)properties.l2CacheSize;
    m->least_calls = 8;
    m->stream_variants = sizeof stream_kernels / sizeof *stream_kernels;
    m->fill = fill;
    m->count_wrong = count_wrong;
    m->time = time_series;
    m->stream = stream;
    m->host_overhead = host_overhead;
    m->cub = reduce_with_cub;
    return true;
}
